#include "cli/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "cli/build_facts.hpp"
#include "config/scalars.hpp"
#include "core/text.hpp"

namespace quinkit {
namespace {

void add_count(CLI::App* app, const std::string& name, std::optional<Index>& value, Index least,
               const std::string& help) {
  const auto convert = [&value, name, least](const std::string& text) {
    value = parse_integer(text);
    if (!value || *value < least)
      throw CLI::ValidationError(name, fmt::format("takes a whole number of at least {}", least));
  };
  app->add_option_function<std::string>(name, convert, help)->type_name("N");
}

/// CLI11's own lists would split a value such as [a, b] at its commas.
void add_repeated(CLI::App* app, const std::string& name, std::vector<std::string>& values, const std::string& type,
                  const std::string& help) {
  app->add_option(name, values, help)->type_name(type)->allow_extra_args(false);
}

}  // namespace

Command parse_command_line(int count, const char* const* arguments) {
  Command command;
  std::string wall_time;
  CLI::App app("Quinkit runs the stages of a YAML config, alone or under mpirun or srun.", "quinkit");
  app.set_version_flag("--version", "quinkit " + version());
  app.footer("Exit status: 0 finished; 2 bad config or input; 75 stopped early, run it again; 1 anything else.");
  app.require_subcommand(0, 1);
  std::vector<std::string> names;
  const auto add_command = [&](Command::Name name, const std::string& word, const std::string& help) {
    names.push_back(word);
    return app.add_subcommand(word, help)->callback([&command, name] { command.name = name; });
  };

  CLI::App* run =
      add_command(Command::Name::run, "run", "Runs a config's stages in order, or carries on from its checkpoint");
  CLI::App* check = add_command(Command::Name::check, "check",
                                "Validates a config and its inputs' headers, and says what memory it needs");
  for (CLI::App* reader : {run, check}) {
    reader->add_option("CONFIG", command.request.config, "A YAML file")->required();
    add_repeated(reader, "--set", command.request.assignments, "PATH=VALUE",
                 "Replaces a value, as in stages.clusters.k=20");
    add_count(reader, "--case", command.request.only_case, 0, "Only this case of a sweep, counted from 0");
  }
  run->add_option("--output", command.request.output, "The result file, in place of the config's")->type_name("FILE");
  run->add_option("--wall-time", wall_time, "Stops with a checkpoint within this time, such as 90s or 1:30:00")
      ->type_name("T");
  add_count(run, "--max-steps", command.request.max_steps, 0, "Stops with a checkpoint after N more steps");
  add_repeated(run, "--redo", command.request.redo, "STAGE", "Discards a stage and those that depend on it");
  run->add_flag("--fresh", command.request.fresh, "Discards all earlier work");
  run->add_flag("--expect-progress", command.request.expects_progress,
                "Ends with status 1 in place of 75 if its checkpoint is no further on");
  add_count(run, "--stride", command.request.case_stride, 1, "With --case, also every Nth case after it");
  add_count(check, "--ranks", command.ranks, 1, "Plans for this many ranks");

  CLI::App* show = add_command(Command::Name::show, "show", "Summarises a result or a checkpoint");
  CLI::App* exporter =
      add_command(Command::Name::export_result, "export", "Writes one result as .csv, .parquet or .npy");
  CLI::App* report = add_command(Command::Name::report, "report", "Writes one self-contained page with plots");
  for (CLI::App* reader : {show, report})
    reader->add_option("RESULT.h5", command.file, "A result, a checkpoint or a sweep's comparison")->required();
  report->add_option("FILE.html", command.destination, "If not given, it goes beside the result");
  exporter->add_option("RESULT.h5", command.file, "A result or a checkpoint")->required();
  exporter->add_flag("--names", command.names, "Writes rows' keys and actions' names in place of their positions");
  exporter->add_option("STAGE/RESULT", command.result, "Such as clusters/labels")->required();
  exporter->add_option("FILE", command.destination, "Ends in .csv, .parquet or .npy")->required();
  add_command(Command::Name::info, "info", "Prints versions, back end, ranks, threads and devices");
  add_command(Command::Name::help, "help", "Lists the keys of a task, of 'config' or of 'sources'")
      ->add_option("TOPIC", command.topic,
                   "A task's name, config or sources; reference for all in Markdown, or schema for JSON Schema");

  const std::string first = count > 1 ? arguments[1] : "--help";
  if (!first.starts_with('-') && !std::ranges::contains(names, first)) {
    return {.text = fmt::format("unknown command {}; {}", in_quotes(first), suggest(first, names))};
  }
  try {
    app.parse(count, arguments);
  } catch (const CLI::CallForVersion& request) {
    return {.name = Command::Name::print, .text = std::string(request.what()) + "\n"};
  } catch (const CLI::CallForHelp&) {
    return {.name = Command::Name::print, .text = app.help()};
  } catch (const CLI::ParseError& error) {
    return {.text = fmt::format("{}; see quinkit {}--help", error.what(), first.starts_with('-') ? "" : first + " ")};
  }
  command.request.wall_time = parse_duration(wall_time);
  if (!wall_time.empty() && !command.request.wall_time)
    return {.text = "--wall-time takes a time such as 90s, 10m or 1:30:00, not " + in_quotes(wall_time)};
  if (command.name == Command::Name::help && command.topic.empty())
    command.text = app.get_formatter()->make_help(&app, "", CLI::AppFormatMode::Normal) + "\n";
  if (command.name == Command::Name::invalid) return {.name = Command::Name::print, .text = app.help()};
  return command;
}

}  // namespace quinkit
