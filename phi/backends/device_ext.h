/* The interface of a device plug-in: memory, streams, events and copies. It is C, so that it holds
 * across compilers and across Skiff's versions. docs/device-plugins.md is the guide.
 *
 * Every function may be called from any thread, and from several at once, also on one stream. */
#ifndef SKIFF_PHI_BACKENDS_DEVICE_EXT_H_
#define SKIFF_PHI_BACKENDS_DEVICE_EXT_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes whenever anything in this file does. */
#define SKIFF_DEVICE_INTERFACE_VERSION 1

/* NULL for success. Otherwise the cause, which must last until the thread's next call. */
typedef const char* SkiffError;

/* The plug-in defines both. Work on a stream runs in order, and may overlap other streams'. A
 * stream is also where a plug-in keeps what its kernels need, such as a library's handles. */
typedef struct SkiffStream SkiffStream;
typedef struct SkiffEvent SkiffEvent;

typedef enum SkiffCopyKind {
  SKIFF_HOST_TO_DEVICE,
  SKIFF_DEVICE_TO_HOST,
  SKIFF_DEVICE_TO_DEVICE /* Within the stream's device. */
} SkiffCopyKind;

typedef struct SkiffDevice {
  /* SKIFF_DEVICE_INTERFACE_VERSION. It is first in every version, and checked before the rest. */
  uint32_t version;
  /* What --device and PD_REGISTER_KERNEL call it. "xpu" and "gpu" serve those places. */
  const char* name;

  /* Called before all else. To find no device, or no driver, is an error that says why. */
  SkiffError (*count_devices)(int* count);

  /* `bytes` is never 0. An address is a multiple of 64 and is unique in the process. Skiff adds
   * offsets to it, but never reads through it, so it need not be a real pointer. Skiff caches
   * memory, and frees none on which work is queued. */
  SkiffError (*allocate)(int device, size_t bytes, void** memory);
  void (*free)(int device, void* memory);
  /* Real host memory, at a multiple of 64. Both may be NULL: ordinary memory then serves. */
  SkiffError (*allocate_pinned)(size_t bytes, void** memory);
  void (*free_pinned)(void* memory);

  SkiffError (*create_stream)(int device, SkiffStream** stream);
  void (*destroy_stream)(SkiffStream* stream);
  /* Returns when all that was queued has ended, well or not. It reports the first failure since
   * the last call, and the stream then works again. */
  SkiffError (*synchronize_stream)(SkiffStream* stream);

  /* Makes an event that happens when all that is now queued on the stream has ended. */
  SkiffError (*record_event)(SkiffStream* stream, SkiffEvent** event);
  /* The event may not have happened yet, and streams may still be waiting for it. */
  void (*destroy_event)(SkiffEvent* event);
  SkiffError (*query_event)(SkiffEvent* event, int* happened);
  SkiffError (*synchronize_event)(SkiffEvent* event);
  /* What is queued on the stream from now on waits for the event, which is of the same plug-in. */
  SkiffError (*wait_for_event)(SkiffStream* stream, SkiffEvent* event);

  /* Queues a copy. `bytes` is never 0, and the ranges do not overlap. Host memory may be pinned or
   * not, and stays valid until the copy has ended. */
  SkiffError (*copy)(SkiffStream* stream, SkiffCopyKind kind, void* to, const void* from,
                     size_t bytes);
} SkiffDevice;

/* The one symbol that a device plug-in exports. The result must last as long as the process. */
__attribute__((visibility("default"))) const SkiffDevice* SkiffGetDevice(void);

#ifdef __cplusplus
}
#endif

#endif /* SKIFF_PHI_BACKENDS_DEVICE_EXT_H_ */
