/* Keeps a file open for two minutes as most readers do, so that it cannot be replaced. */
#include <stdio.h>
#include <windows.h>

int main(int count, char **arguments) {
    if (count != 2 || !fopen(arguments[1], "r")) return 1;
    fclose(fopen("holding", "w"));
    Sleep(120000);
    return 0;
}
