#include "tasks/evolve/outside/workers.hpp"

namespace quinkit::evolve {
namespace {

// The pipes move to other descriptors, so that nothing which the function reads or prints can disturb them.
constexpr const char* caller = R"(
import importlib.machinery, importlib.util, os, sys, traceback

path, name, count, failure_mark, fatal_mark = sys.argv[1:]
questions, answers = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w", buffering=1, errors="replace")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout, sys.argv, sys.path[0] = sys.stderr, [path], os.path.dirname(path)

def complain(mark, what, error):
    sys.stderr.write("".join(traceback.format_exception(type(error), error, error.__traceback__.tb_next)))
    print(mark + " ".join(f"{what} {type(error).__name__}: {error}".split())[:500], file=answers)

try:
    import numpy
    stem = os.path.splitext(os.path.basename(path))[0]
    loader = importlib.machinery.SourceFileLoader(stem, path)
    module = importlib.util.module_from_spec(importlib.util.spec_from_loader(stem, loader))
    sys.modules.setdefault(stem, module)
    exec(loader.source_to_code(loader.get_data(path), path), vars(module))
    function = getattr(module, name)
except (Exception, SystemExit) as error:
    complain(fatal_mark, f"cannot be loaded by {sys.executable}:", error)
    sys.exit(1)

for line in questions:
    try:
        result = function(numpy.array([float(word) for word in line.split()]))
    except (Exception, SystemExit) as error:
        complain(failure_mark, "raised", error)
        continue
    values = numpy.ravel(numpy.array(result, dtype=object))
    try:
        words = [repr(float(value)) for value in values]
    except (TypeError, ValueError):
        words = []
    if len(words) == int(count):
        print(*words, file=answers)
    else:
        due = "one number" if count == "1" else count + " numbers"
        hint = "; for several, set 'objectives'" if len(words) > 1 else ""
        print(f"{fatal_mark}returned {' '.join(repr(result).split())[:200]} in place of {due}{hint}", file=answers)
)";

}  // namespace

void call_python(Command& command, const std::string& interpreter, const std::string& file,
                 const std::string& function) {
  command.arguments = {interpreter,    "-c",        caller, file, function, std::to_string(command.objectives),
                       {failure_mark}, {fatal_mark}};
  command.function = file + ":" + function;
}

}  // namespace quinkit::evolve
