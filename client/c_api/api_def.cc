#include "client/api_def_map.h"
#include "client/c_api/boundary.h"

struct TF_ApiDefMap {
  eagerd::ApiDefMap map;
};

namespace eagerd {

extern "C" {

TF_ApiDefMap* TF_NewApiDefMap(TF_Buffer* op_list, TF_Status* status) {
  return GuardPointer<TF_ApiDefMap>(status, [&]() -> StatusOr<TF_ApiDefMap*> {
    EAGERD_REQUIRE_ARGUMENT(op_list);
    tf::DocumentedOpList ops;
    EAGERD_RETURN_IF_ERROR(ParseMessage(op_list->data, op_list->length, "OpList", ops));
    return new TF_ApiDefMap{ApiDefMap(ops)};
  });
}

void TF_DeleteApiDefMap(TF_ApiDefMap* map) { delete map; }

void TF_ApiDefMapPut(TF_ApiDefMap* map, const char* text, size_t length, TF_Status* status) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(map);
    EAGERD_ASSIGN_OR_RETURN(const std::string overrides, StringArgument(text, length));
    return map->map.Override(overrides);
  });
}

TF_Buffer* TF_ApiDefMapGet(TF_ApiDefMap* map, const char* name, size_t length, TF_Status* status) {
  return GuardPointer<TF_Buffer>(status, [&]() -> StatusOr<TF_Buffer*> {
    EAGERD_REQUIRE_ARGUMENT(map);
    EAGERD_ASSIGN_OR_RETURN(const std::string op, StringArgument(name, length));
    const std::optional<tf::ApiDef> def = map->map.Find(op);
    if (!def) return nullptr;
    return NewBuffer(*def);
  });
}

}  // extern "C"
}  // namespace eagerd
