/* The element of a TF_STRING tensor. */
#ifndef EAGERD_TENSORFLOW_C_TF_TSTRING_H_
#define EAGERD_TENSORFLOW_C_TF_TSTRING_H_

#include "tensorflow/c/c_api_macros.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,  /* Up to 22 bytes, inside the struct. */
  TF_TSTR_LARGE = 1,  /* Owns a block from malloc. */
  TF_TSTR_OFFSET = 2, /* Bytes at a distance from the struct, not owned. */
  TF_TSTR_VIEW = 3,   /* Bytes at a pointer, not owned. */
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

/* Each form starts with its size shifted left by two, with its type in the low bits. All zeros is
 * the empty string. Use the functions rather than the fields. */
typedef struct TF_TString {
  union {
    struct {
      uint8_t size;
      char str[sizeof(size_t) * 2 + sizeof(char*) - 1];
    } smll;
    struct {
      size_t size;
      size_t cap;
      char* ptr;
    } large;
    struct {
      uint32_t size;
      uint32_t offset;
      uint32_t count;
    } offset;
    struct {
      size_t size;
      const char* ptr;
    } view;
    struct {
      uint8_t raw[sizeof(size_t) * 2 + sizeof(char*)];
    } raw;
  } u;
} TF_TString;

/* Must come first: it makes the empty string out of raw memory. */
TF_CAPI_EXPORT void TF_StringInit(TF_TString* string);
/* Sets the string to a copy of the bytes, with a NUL after them. */
TF_CAPI_EXPORT void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
/* Points the string at bytes that must outlive it. */
TF_CAPI_EXPORT void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);
TF_CAPI_EXPORT const char* TF_StringGetDataPointer(const TF_TString* string);
TF_CAPI_EXPORT TF_TString_Type TF_StringGetType(const TF_TString* string);
TF_CAPI_EXPORT size_t TF_StringGetSize(const TF_TString* string);
/* 0 for a string that does not own its bytes. */
TF_CAPI_EXPORT size_t TF_StringGetCapacity(const TF_TString* string);
/* Frees the block of a large string, which becomes empty. */
TF_CAPI_EXPORT void TF_StringDealloc(TF_TString* string);

#ifdef __cplusplus
}
#endif

#include "tensorflow/c/tf_tstring_inline.h"

#endif
