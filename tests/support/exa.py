"""An MCP server on loopback with the search tool of Exa's, and its form of results."""

import socket
import threading

import uvicorn
from mcp.server.mcpserver import MCPServer


def exa_text(*results):
    return "\n\n---\n\n".join(
        f"Title: {title}\nURL: {url}\nPublished: N/A\nAuthor: N/A\nHighlights:\n{text}"
        for title, url, text in results
    )


class LocalExa:
    def __init__(self):
        self.answer, self.queries, self.keys = "", [], set()
        server = MCPServer("search", log_level="ERROR")

        @server.tool(structured_output=False)
        def web_search_exa(query: str, numResults: int = 10) -> str:  # noqa: N803
            self.queries.append(query)
            return self.answer

        inner = server.streamable_http_app(stateless_http=True)

        async def app(scope, receive, send):
            if scope["type"] == "http":
                self.keys.add(dict(scope["headers"]).get(b"authorization"))
            await inner(scope, receive, send)

        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/mcp"
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        self._thread = threading.Thread(target=self._server.run, args=([self._socket],))

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *error):
        self._server.should_exit = True
        self._thread.join()
