/* Holds cuda/driver.h to the real cuda.h. It is built twice, to include the two in each order. */
#ifdef CUDA_H_FIRST
#include <cuda.h>
#endif

#include <gcoll/cuda/driver.h>

#include <cuda.h>
#include <cudaTypedefs.h>

/* Newer headers mean a version of this that the oldest driver lacks. */
#undef cuStreamGetCaptureInfo
#define cuStreamGetCaptureInfo cuStreamGetCaptureInfo_v2
extern __typeof__(*(PFN_cuStreamGetCaptureInfo_v11030)0) cuStreamGetCaptureInfo_v2;

/* CUDA 12's headers declare the second version of this, but mean the first. */
#undef cuDeviceGetUuid
#define cuDeviceGetUuid cuDeviceGetUuid_v2

/* This is passed by value, so the library needs a type of its own for it. */
_Static_assert(sizeof(gcoll_cu_handle_) == sizeof(CUipcMemHandle), "CUipcMemHandle differs");
#define gcoll_cu_handle_ CUipcMemHandle

#define CHECK_CONSTANT(ours, theirs, value)                                                        \
    _Static_assert((int)GCOLL_CU_##ours##_ == (int)(theirs), #theirs " differs");
GCOLL_CU_CONSTANTS_(CHECK_CONSTANT)

#define CHECK_PROTOTYPE(name, suffix, ...)                                                         \
    _Static_assert(                                                                                \
        __builtin_types_compatible_p(__typeof__(&cu##name), gcoll_cu_result_ (*)(__VA_ARGS__)),    \
        "cu" #name " differs");
GCOLL_CU_FUNCTIONS_(CHECK_PROTOTYPE)

#define QUOTE(text) #text
#define EXPANDED(text) QUOTE(text)

static int differs(const char *ours, const char *theirs)
{
    if (!strcmp(ours, theirs))
        return 0;
    printf("gcoll asks for %s, but cuda.h means %s\n", ours, theirs);
    return 1;
}

int main(void)
{
    int wrong = 0;
#define CHECK_SYMBOL(name, suffix, ...) wrong |= differs("cu" #name suffix, EXPANDED(cu##name));
    GCOLL_CU_FUNCTIONS_(CHECK_SYMBOL)
    return wrong;
}
