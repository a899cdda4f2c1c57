/* Custom reducers keep rank order wherever the output lies. */
#include <criterion/criterion.h>

#include <gcoll/reduce/custom.h>

enum { OPERANDS = 5, COUNT = 3 };

typedef struct word {
    char text[7];
} word;

static void join(const void *in, void *inout, size_t count, void *context)
{
    const word *left = in;
    word *right = inout;
    cr_assert_neq(in, inout);
    for (size_t i = 0; i < count; i++) {
        const size_t length = strlen(left[i].text);
        memmove(right[i].text + length, right[i].text, sizeof(word) - length);
        memcpy(right[i].text, left[i].text, length);
    }
    ++*(int *)context;
}

/* Buffer `out` is the output; the one after the operands is apart from them. */
static void check_join(int operands, int out)
{
    static const char *const letters[COUNT] = {"123456", "abcdef", "UVWXYZ"};
    word data[OPERANDS + 1][COUNT] = {0}, before[OPERANDS + 1][COUNT], spare[COUNT];
    const void *in[OPERANDS];
    for (int k = 0; k < operands; k++) {
        in[k] = data[k];
        for (int i = 0; i < COUNT; i++)
            data[k][i].text[0] = letters[i][k];
    }
    memcpy(before, data, sizeof data);

    int calls = 0;
    const gcoll_reducer reducer = {.apply = join, .context = &calls, .element_size = sizeof(word)};
    const gcoll_pass_ pass = {.out = data[out], .in = in, .operands = operands, .count = COUNT};
    gcoll_reduce_custom_(&reducer, &pass, out < operands - 1 ? spare : NULL);

    cr_assert_eq(calls, operands - 1);
    for (int i = 0; i < COUNT; i++)
        memcpy(before[out][i].text, letters[i], (size_t)operands);
    cr_assert_arr_eq(data, before, sizeof data, "%d operands into buffer %d gave %s", operands, out,
                     data[out][0].text);
}

Test(custom, rank_order)
{
    for (int operands = 2; operands <= OPERANDS; operands++)
        for (int out = 0; out <= operands; out++)
            check_join(operands, out);
}
