/* gcoll as LightGBM's network. See docs/lightgbm.md. */
#ifndef LIGHTGBM_ADAPTER_H
#define LIGHTGBM_ADAPTER_H

#include <gcoll/core.h>

/** Makes the team LightGBM's network on this thread, until lightgbm_detach. It answers as
 *  LightGBM's calls do: 0, or -1 with LGBM_GetLastError set. */
int lightgbm_attach(gcoll_team *team);

/** Takes LightGBM's network on this thread away. The team is still the caller's to destroy. */
int lightgbm_detach(void);

#endif
