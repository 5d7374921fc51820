/* Runs a command as a Windows shell does when it captures the output: through an inheritable pipe,
   read until nobody holds it. A pipe made on Linux would not do, since Wine hands Linux's standard
   error down to every descendant, whatever handles a program lets its children inherit. */
#include <windows.h>

int main(void) {
    /* The command is all that follows this program's own name. */
    wchar_t *line = GetCommandLineW();
    line = wcschr(line + 1, *line == L'"' ? L'"' : L' ') + 1;
    while (*line == L' ') line++;

    SECURITY_ATTRIBUTES inheritable = {sizeof inheritable, NULL, TRUE};
    HANDLE reading, writing;
    if (!CreatePipe(&reading, &writing, &inheritable, 0)) return 100;
    SetHandleInformation(reading, HANDLE_FLAG_INHERIT, 0);
    STARTUPINFOW start = {sizeof start, .dwFlags = STARTF_USESTDHANDLES};
    start.hStdInput = GetStdHandle(STD_INPUT_HANDLE);
    start.hStdOutput = start.hStdError = writing;
    PROCESS_INFORMATION child;
    if (!CreateProcessW(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) return 101;
    CloseHandle(writing);

    char block[4096];
    DWORD size, code;
    while (ReadFile(reading, block, sizeof block, &size, NULL))
        WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), block, size, &size, NULL);
    WaitForSingleObject(child.hProcess, INFINITE);
    return GetExitCodeProcess(child.hProcess, &code) ? code : 102;
}
