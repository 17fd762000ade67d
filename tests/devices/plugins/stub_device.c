/* A device whose driver is missing, in C. The build's macro chooses what else is wrong with it. */

#include <stdlib.h>

#include "skiff/phi/backends/device_ext.h"

#ifndef NOTHING

static SkiffError CountDevices(int* count) {
  *count = 0;
  return "its driver is not installed";
}

/* Skiff may call nothing else once that has failed. */
#define NEVER(member) .member = (__typeof__(device.member))abort

const SkiffDevice* SkiffGetDevice(void) {
  static SkiffDevice device = {
      .version = SKIFF_DEVICE_INTERFACE_VERSION,
      .name = "stub",
      .count_devices = CountDevices,
      NEVER(allocate),
      NEVER(free),
      NEVER(create_stream),
      NEVER(destroy_stream),
      NEVER(synchronize_stream),
      NEVER(record_event),
      NEVER(destroy_event),
      NEVER(query_event),
      NEVER(synchronize_event),
      NEVER(wait_for_event),
      NEVER(copy),
  };
#if defined(FUTURE)
  device.version = 99;
#elif defined(INCOMPLETE)
  device.record_event = NULL;
#endif
  return &device;
}

#endif
