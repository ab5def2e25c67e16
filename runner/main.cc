// The command line of `eagerd run`.
#include <CLI/CLI.hpp>
#include <cstdlib>
#include <iostream>

#include "runner/run_command.h"

int main(int argc, char** argv) {
  constexpr int kUsageError = 2;
  eagerd::RunOptions options;
  CLI::App app(
      "Show a SavedModel's signatures and the ops that eagerd lacks, or run it on .npy files.",
      "eagerd run");
  app.add_option("MODEL_DIR", options.model_folder, "The folder that holds saved_model.pb")
      ->type_name("")
      ->required();
  app.add_option("INPUT", options.inputs,
                 "NAME=FILE.npy for each input, or FILE.npy if there is only one")
      ->type_name("");
  app.add_option("--signature", options.signature,
                 "What to run (default: serving_default, or the only one)")
      ->type_name("NAME")
      ->envname("EAGERD_SIGNATURE");
  app.add_option("--tags", options.tags,
                 "The graph's tags, with commas between (default: serve, or the only graph)")
      ->type_name("TAGS")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->envname("EAGERD_TAGS");
  app.add_option("--output-dir", options.output_folder,
                 "Write each output there as NAME.npy (default: print them)")
      ->type_name("FOLDER")
      ->envname("EAGERD_OUTPUT_DIR");
  app.add_option("--target", options.target, "The worker (default: a private one)")
      ->type_name("ADDRESS")
      ->envname("EAGERD_TARGET");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? EXIT_SUCCESS : kUsageError;
  }

  eagerd::Status status;
  try {
    status = eagerd::RunCommand(options, std::cout);
  } catch (const std::bad_alloc&) {
    status = eagerd::ResourceExhausted("out of memory");
  }
  if (!std::cout.flush()) status.Update(eagerd::Unavailable("cannot write to standard output"));
  if (!status.ok()) std::cerr << "eagerd run: " << status.message() << '\n';
  return status.ok() ? EXIT_SUCCESS : EXIT_FAILURE;
}
