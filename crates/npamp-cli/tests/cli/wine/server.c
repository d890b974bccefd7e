/* An MCP server for Windows, which lists the file `page`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
    static char line[65536], page[4096];
    while (fgets(line, sizeof line, stdin)) {
        char *id = strstr(line, "\"id\":");
        if (!id) continue;
        printf("{\"jsonrpc\":\"2.0\",%.*s,", (int)strcspn(id, ",}"), id);
        if (strstr(line, "\"initialize\"")) {
            printf("\"result\":{\"protocolVersion\":\"2024-11-05\",\"capabilities\":{\"tools\":{}}}}\n");
        } else if (strstr(line, "\"tools/list\"")) {
            FILE *file = fopen("page", "r");
            printf("\"result\":%s}\n", fgets(page, sizeof page, file));
            fclose(file);
        } else {
            printf("\"error\":{\"code\":-32601,\"message\":\"unknown\"}}\n");
        }
        fflush(stdout);
    }
    return 0;
}
