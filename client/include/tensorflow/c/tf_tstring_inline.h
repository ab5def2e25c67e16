/* The TF_TString_* functions, which need no library. Include tf_tstring.h for them.
 *
 * If memory runs out, the string stays as it was, and those that return its bytes return NULL. */
#ifndef EAGERD_TENSORFLOW_C_TF_TSTRING_INLINE_H_
#define EAGERD_TENSORFLOW_C_TF_TSTRING_INLINE_H_

#include <stdlib.h>
#include <string.h>

#include "tensorflow/c/tf_tstring.h"

/* NOLINTBEGIN(modernize-use-nullptr): this is C. */

enum { TF_TString_SmallCapacity = sizeof(TF_TString) - 2 }; /* Less the size and the NUL. */

static inline void TF_TString_Init(TF_TString* string) { memset(string, 0, sizeof(*string)); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString* string) {
  return (TF_TString_Type)(string->u.raw.raw[0] & TF_TSTR_TYPE_MASK);
}

static inline size_t TF_TString_GetSize(const TF_TString* string) {
  const TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_SMALL) return string->u.smll.size >> 2;
  if (type == TF_TSTR_OFFSET) return string->u.offset.size >> 2;
  return (type == TF_TSTR_LARGE ? string->u.large.size : string->u.view.size) >> 2;
}

static inline size_t TF_TString_GetCapacity(const TF_TString* string) {
  const TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_SMALL) return TF_TString_SmallCapacity;
  return type == TF_TSTR_LARGE ? string->u.large.cap : 0;
}

static inline const char* TF_TString_GetDataPointer(const TF_TString* string) {
  const TF_TString_Type type = TF_TString_GetType(string);
  if (type == TF_TSTR_SMALL) return string->u.smll.str;
  if (type == TF_TSTR_OFFSET) return (const char*)string + string->u.offset.offset;
  return type == TF_TSTR_LARGE ? string->u.large.ptr : string->u.view.ptr;
}

static inline void TF_TString_Dealloc(TF_TString* string) {
  if (TF_TString_GetType(string) != TF_TSTR_LARGE) return;
  free(string->u.large.ptr);
  TF_TString_Init(string);
}

static inline void TF_TString_AssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_TString_Dealloc(string);
  string->u.view.size = size << 2 | TF_TSTR_VIEW;
  string->u.view.ptr = bytes;
}

/* For the functions below. `size` is within the capacity of a string that owns its bytes. */
static inline char* EagerdTStringSetSize(TF_TString* string, size_t size) {
  char* bytes = (char*)TF_TString_GetDataPointer(string);
  if (TF_TString_GetType(string) == TF_TSTR_SMALL) {
    string->u.smll.size = (uint8_t)(size << 2);
  } else {
    string->u.large.size = size << 2 | TF_TSTR_LARGE;
  }
  bytes[size] = '\0';
  return bytes;
}

/* For the functions below. Gives the string new room for at least `room` bytes, and makes it a
 * copy of the `size` <= `room` bytes at `bytes`, which may be its own. */
static inline char* EagerdTStringRebuild(TF_TString* string, const char* bytes, size_t size,
                                         size_t room) {
  TF_TString built;
  TF_TString_Init(&built);
  if (room > SIZE_MAX >> 2) return NULL;
  if (room > TF_TString_SmallCapacity) {
    built.u.large.size = TF_TSTR_LARGE;
    built.u.large.cap = room | 15; /* With the NUL, a multiple of 16. */
    built.u.large.ptr = (char*)malloc(built.u.large.cap + 1);
    if (built.u.large.ptr == NULL) return NULL;
  }
  if (size > 0) memcpy((char*)TF_TString_GetDataPointer(&built), bytes, size);
  TF_TString_Dealloc(string);
  *string = built;
  return EagerdTStringSetSize(string, size);
}

static inline void TF_TString_Copy(TF_TString* string, const char* bytes, size_t size) {
  EagerdTStringRebuild(string, bytes, size, size);
}

/* Keeps the bytes that fit, and leaves new ones unset. The string then owns them. */
static inline char* TF_TString_ResizeUninitialized(TF_TString* string, size_t size) {
  const size_t old_size = TF_TString_GetSize(string);
  if ((size == 0 || size > TF_TString_GetCapacity(string)) &&
      EagerdTStringRebuild(string, TF_TString_GetDataPointer(string),
                           size < old_size ? size : old_size, size) == NULL) {
    return NULL;
  }
  return EagerdTStringSetSize(string, size);
}

/* The same, with `filler` in each new byte. */
static inline char* TF_TString_Resize(TF_TString* string, size_t size, char filler) {
  const size_t old_size = TF_TString_GetSize(string);
  char* bytes = TF_TString_ResizeUninitialized(string, size);
  if (bytes != NULL && size > old_size) memset(bytes + old_size, filler, size - old_size);
  return bytes;
}

/* Copies the bytes first if the string does not own them. */
static inline char* TF_TString_GetMutableDataPointer(TF_TString* string) {
  if (TF_TString_GetCapacity(string) > 0) return (char*)TF_TString_GetDataPointer(string);
  return TF_TString_ResizeUninitialized(string, TF_TString_GetSize(string));
}

/* Never takes room away. */
static inline void TF_TString_Reserve(TF_TString* string, size_t room) {
  const size_t size = TF_TString_GetSize(string);
  if (room <= TF_TString_GetCapacity(string)) return;
  EagerdTStringRebuild(string, TF_TString_GetDataPointer(string), size, room > size ? room : size);
}

/* The same, but a string that has to grow at least doubles. */
static inline void TF_TString_ReserveAmortized(TF_TString* string, size_t room) {
  const size_t capacity = TF_TString_GetCapacity(string);
  if (room > capacity) TF_TString_Reserve(string, room > 2 * capacity ? room : 2 * capacity);
}

/* `bytes` may be the string's own. */
static inline void TF_TString_AppendN(TF_TString* string, const char* bytes, size_t count) {
  const size_t size = TF_TString_GetSize(string);
  const uintptr_t offset = (uintptr_t)bytes - (uintptr_t)TF_TString_GetDataPointer(string);
  const bool is_inside = offset < size && count <= size - offset;
  char* own;
  if (count == 0 || count > SIZE_MAX - size) return;
  TF_TString_ReserveAmortized(string, size + count);
  if (TF_TString_GetCapacity(string) < size + count) return;
  own = (char*)TF_TString_GetDataPointer(string);
  memmove(own + size, is_inside ? own + offset : bytes, count);
  EagerdTStringSetSize(string, size + count);
}

static inline void TF_TString_Append(TF_TString* string, const TF_TString* tail) {
  TF_TString_AppendN(string, TF_TString_GetDataPointer(tail), TF_TString_GetSize(tail));
}

/* Copies bytes that `from` owns, and takes a view of any others. */
static inline void TF_TString_Assign(TF_TString* to, const TF_TString* from) {
  if (to == from) return;
  if (TF_TString_GetCapacity(from) > 0) {
    TF_TString_Copy(to, TF_TString_GetDataPointer(from), TF_TString_GetSize(from));
  } else {
    TF_TString_AssignView(to, TF_TString_GetDataPointer(from), TF_TString_GetSize(from));
  }
}

/* The same, but a large string hands over its block and becomes empty. */
static inline void TF_TString_Move(TF_TString* to, TF_TString* from) {
  if (to == from || TF_TString_GetType(from) != TF_TSTR_LARGE) {
    TF_TString_Assign(to, from);
    return;
  }
  TF_TString_Dealloc(to);
  *to = *from;
  TF_TString_Init(from);
}

/* NOLINTEND(modernize-use-nullptr) */

#endif
