/* Stands in for llama-server.exe under Wine, to tell what the app gives an engine.

   Like parts of the real one, it opens its files by the code page. Every reply says how many of
   them it could open, whether the app's library folders reached it, and its port. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <winsock2.h>

static const char HELP[] =
    "-m,    --model FNAME\n-c,    --ctx-size N\n--mmproj FILE\n--host HOST\n--port PORT\n"
    "--slot-save-path PATH\n--list-devices\n";

static void answer(SOCKET client, const char *status, const char *body) {
    char text[2048];
    int size = snprintf(text, sizeof text, "HTTP/1.0 %s\r\n\r\n%s", status, body);
    send(client, text, size, 0);
}

/* Keeps the head of the request, and reads past its body. */
static void receive(SOCKET client, char *head, int room) {
    int size = 0;
    head[0] = 0;
    while (size < room - 1 && !strstr(head, "\r\n\r\n") && recv(client, head + size, 1, 0) == 1)
        head[++size] = 0;
    const char *length = strstr(head, "Content-Length: ");
    char block[4096];
    for (int left = length ? atoi(length + 16) : 0, got = 1; left > 0 && got > 0; left -= got)
        got = recv(client, block, sizeof block, 0);
}

int main(int count, char **words) {
    int port = 0, opened = 0;
    for (int i = 1; i < count; i++) {
        const char *word = words[i];
        if (!strcmp(word, "--version")) return puts("version: 0 (stand-in)") < 0;
        if (!strcmp(word, "--help")) return puts(HELP) < 0;
        if (!strcmp(word, "--list-devices")) return 0;
        if (!strcmp(word, "--port")) port = atoi(words[i + 1]);
        if (!strcmp(word, "-m") || !strcmp(word, "--mmproj"))
            opened += fopen(words[i + 1], "rb") != NULL;
    }
    char folder[MAX_PATH], reply[512], head[8192];
    int leaked = strstr(getenv("PATH"), "_internal") || getenv("QT_PLUGIN_PATH") ||
                 (GetDllDirectoryA(sizeof folder, folder) && folder[0]);
    snprintf(reply, sizeof reply,
             "data: {\"choices\": [{\"delta\": {\"content\": \"opened %d, leaked %d, port %d\"}, "
             "\"finish_reason\": \"stop\"}]}\n\ndata: [DONE]\n\n", opened, leaked, port);

    WSADATA sockets;
    WSAStartup(MAKEWORD(2, 2), &sockets);
    struct sockaddr_in address = {AF_INET, htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    SOCKET door = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(door, (struct sockaddr *)&address, sizeof address) || listen(door, 8)) return 1;
    for (;;) {
        SOCKET client = accept(door, NULL, NULL);
        receive(client, head, sizeof head);
        if (strstr(head, " /health ")) answer(client, "200 OK", "{}");
        else if (!strstr(head, getenv("LLAMA_API_KEY"))) answer(client, "401 Unauthorized", "{}");
        else if (strstr(head, " /props ")) answer(client, "200 OK", "{}");
        else if (strstr(head, "/chat/completions ")) answer(client, "200 OK", reply);
        else answer(client, "404 Not Found", "{}");
        closesocket(client);
    }
}
