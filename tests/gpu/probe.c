/* Says which CUDA driver there is, and succeeds if it is a real one with a device. */
#include <gcoll/cuda/driver.h>

int main(void)
{
    char text[256];
    const bool available = gcoll_cuda_describe_(text, sizeof text);
    const bool standin = available && dlsym(dlopen("libcuda.so.1", RTLD_NOW), "gcoll_standin");
    puts(standin ? "only the stand-in" : text);
    return !available || standin;
}
