/* Prints the PTX module exactly as the driver gets it. */
#include <stdio.h>

#include <gcoll/cuda/ptx.h>

int main(void)
{
    for (const char *const *piece = gcoll_ptx_pieces_(); *piece; piece++)
        fputs(*piece, stdout);
    return 0;
}
