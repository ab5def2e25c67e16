// A program built with TensorFlow's headers works on these strings with inline code of its own, so
// the layout, and the use of malloc and free, are part of the ABI.
#include "tensorflow/c/tf_tstring.h"

void TF_StringInit(TF_TString* string) {
  if (string != nullptr) TF_TString_Init(string);
}

void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  if (string == nullptr) return;
  // If there are no bytes, or there is no memory, it becomes empty.
  if (bytes == nullptr || EagerdTStringRebuild(string, bytes, size, size) == nullptr) {
    TF_TString_Copy(string, "", 0);
  }
}

void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size) {
  if (string != nullptr) TF_TString_AssignView(string, bytes, size);
}

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return string != nullptr ? TF_TString_GetType(string) : TF_TSTR_SMALL;
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  return string != nullptr ? TF_TString_GetDataPointer(string) : nullptr;
}

size_t TF_StringGetSize(const TF_TString* string) {
  return string != nullptr ? TF_TString_GetSize(string) : 0;
}

size_t TF_StringGetCapacity(const TF_TString* string) {
  return string != nullptr ? TF_TString_GetCapacity(string) : 0;
}

void TF_StringDealloc(TF_TString* string) {
  if (string != nullptr) TF_TString_Dealloc(string);
}
