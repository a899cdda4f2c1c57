/* libgcoll.so: the headers' public functions as symbols, for languages that cannot include them.
 * See docs/languages.md. Only launch/mpi.h is left out, since it would tie the library to one MPI.
 */
#define GCOLL_API extern

#include <gcoll/lab/chart.h>
#include <gcoll/lab/conform.h>
#include <gcoll/lab/draw.h>
#include <gcoll/lab/prove.h>
#include <gcoll/lab/sim.h>
#include <gcoll/launch/store.h>
#include <gcoll/peers.h>
#include <gcoll/shrink.h>
#include <gcoll/transport/sim.h>
#include <gcoll/transport/stream.h>
#include <gcoll/world.h>
