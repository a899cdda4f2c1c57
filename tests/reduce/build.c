/* The kernels, compiled once for each set of flags in CMakeLists.txt, which also names BUILD. */
#include <gcoll/reduce/host.h>

#include "builds.h"

gcoll_host_reduce_ BUILD(gcoll_isa_ isa)
{
    return gcoll_host_reducer_(isa);
}
