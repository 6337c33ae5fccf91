/* owned.h: locals that let go of their object when they leave scope.
 *
 *     OWNED(classad) *ad = classad_create(context);
 *
 * declares a `struct classad *`. Pass it on with g_steal_pointer(). */
#pragma once

#define OWNED(type) __attribute__((cleanup(type##_leave_scope))) struct type

/* `dispose` must accept NULL. */
#define DEFINE_OWNED(type, dispose)                                                                \
    __attribute__((unused)) static inline void type##_leave_scope(struct type **owned)             \
    {                                                                                              \
        dispose(*owned);                                                                           \
    }
