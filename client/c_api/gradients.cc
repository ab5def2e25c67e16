#include "client/graph/gradients.h"

#include <algorithm>

#include "client/c_api/graph_objects.h"

namespace eagerd {

extern "C" {

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int ny, TF_Output* x, int nx, TF_Output* dx,
                     TF_Status* status, TF_Output* dy) {
  TF_AddGradientsWithPrefix(graph, nullptr, y, ny, x, nx, dx, status, dy);
}

void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int ny,
                               TF_Output* x, int nx, TF_Output* dx, TF_Status* status,
                               TF_Output* dy) {
  Guard(status, [&]() -> Status {
    EAGERD_REQUIRE_ARGUMENT(graph);
    EAGERD_RETURN_IF_ERROR(ArrayArgument(dy, nx).status());
    const auto lock = graph->Lock();
    EAGERD_ASSIGN_OR_RETURN(const auto ys, UnwrapAll(*graph, y, ny));
    EAGERD_ASSIGN_OR_RETURN(const auto xs, UnwrapAll(*graph, x, nx));
    EAGERD_ASSIGN_OR_RETURN(const auto seeds, UnwrapAll(*graph, dx, dx != nullptr ? ny : 0));
    EAGERD_ASSIGN_OR_RETURN(const std::vector<Output> gradients,
                            AddGradients(*graph, prefix != nullptr ? prefix : "", ys, xs, seeds));
    std::ranges::transform(gradients, dy, [](Output gradient) {
      return gradient.node != nullptr ? Wrap(gradient) : TF_Output{nullptr, -1};
    });
    return OkStatus();
  });
}

}  // extern "C"
}  // namespace eagerd
