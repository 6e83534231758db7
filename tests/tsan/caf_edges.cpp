// Debian's CAF is not instrumented, so ThreadSanitizer misses the order that its lock-free
// mailboxes and reference counts give. Preloaded, this library tells it.

#include <dlfcn.h>

extern "C" {
// Weak, since the tests also start programs that have no sanitizer.
[[gnu::weak]] void __tsan_acquire(void* address);
[[gnu::weak]] void __tsan_release(void* address);
}

// Stands in for a function of CAF's whose arguments are at most three pointers.
#define WRAP(name, symbol, before, after)                                         \
  extern "C" int name(void* object, void* second, void* third) asm(symbol);       \
  int name(void* object, void* second, void* third) {                             \
    static const auto real =                                                      \
        reinterpret_cast<int (*)(void*, void*, void*)>(dlsym(RTLD_NEXT, symbol)); \
    before;                                                                       \
    const int result = real(object, second, third);                               \
    after;                                                                        \
    return result;                                                                \
  }
#define WRAP_DEREF(name, symbol) \
  WRAP(name, symbol, (__tsan_release(object), __tsan_acquire(object)), )

WRAP(enqueue,
     "_ZN3caf15scheduled_actor7enqueueESt10unique_ptrINS_15mailbox_elementENS_"
     "6detail8disposerEEPNS_14execution_unitE",
     __tsan_release(object), )
WRAP(reactivate, "_ZN3caf15scheduled_actor10reactivateERNS_15mailbox_elementE",
     __tsan_acquire(object), __tsan_release(object))
WRAP_DEREF(deref, "_ZNK3caf11ref_counted5derefEv")
WRAP_DEREF(release, "_ZN3caf21intrusive_ptr_releaseEPNS_19actor_control_blockE")
WRAP_DEREF(release_weak, "_ZN3caf26intrusive_ptr_release_weakEPNS_19actor_control_blockE")
