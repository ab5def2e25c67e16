/* Plays seeded calls of the inline string functions, and prints what the strings then hold. */
#include <stdio.h>
#include <string.h>

#include "tensorflow/c/c_api.h"

static const char kText[] = "The inside of a string holds twenty-two bytes; more go on the heap.";

static size_t Random(size_t limit) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(state >> 33) % limit;
}

static void Change(TF_TString* string, TF_TString* other) {
  const size_t size = Random(sizeof(kText));
  switch (Random(11)) {
    case 0:
      TF_TString_Copy(string, kText, size);
      break;
    case 1:
      TF_TString_AssignView(string, kText, size);
      break;
    case 2:
      TF_TString_Resize(string, size, '.');
      break;
    case 3:
      memset(TF_TString_ResizeUninitialized(string, size), '-', size);
      break;
    case 4:
      TF_TString_Reserve(string, size);
      break;
    case 5:
      TF_TString_AppendN(string, kText, size);
      break;
    case 6:
      TF_TString_Append(string, other);
      break;
    case 7:
      TF_TString_Assign(string, other);
      break;
    case 8:
      TF_TString_Move(string, other);
      TF_TString_Copy(other, "moved", 5); /* What a move leaves is not defined. */
      break;
    case 9:
      memset(TF_TString_GetMutableDataPointer(string), '#', TF_TString_GetSize(string) / 2);
      break;
    default:
      TF_TString_Dealloc(string);
      TF_TString_Init(string);
  }
}

int main(void) {
  TF_TString strings[2];
  for (int i = 0; i < 2; ++i) TF_TString_Init(&strings[i]);
  for (int step = 0; step < 5000; ++step) {
    TF_TString* string = &strings[Random(2)];
    Change(string, string == strings ? strings + 1 : strings);
    fwrite(TF_TString_GetDataPointer(string), 1, TF_TString_GetSize(string), stdout);
    putchar('\n');
  }
  for (int i = 0; i < 2; ++i) TF_TString_Dealloc(&strings[i]);
  return 0;
}
