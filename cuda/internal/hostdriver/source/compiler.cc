// Compiles a module's source into a shared library, which is kept on disk.
#include "driver.h"

// Neither level fuses or folds arithmetic, so both give the same bits.
static const string commonFlags = "-std=c++17 -pipe -w -shared -fPIC -nostdlib -fvisibility=hidden -fno-exceptions -fno-rtti "
                                  "-fno-builtin -ffp-contract=off -fno-strict-aliasing -fno-stack-protector -fmax-errors=3 -Wl,-Bsymbolic ";
// The kernel flavour of AddressSanitizer calls out for every access, and checks.cc answers.
static const string checkFlags = "-g1 -fsanitize=kernel-address,alignment,bounds-strict --param asan-instrumentation-with-call-threshold=0 "
                                 "--param asan-stack=0 --param asan-globals=0 ";

// shell returns what a command prints.
static string shell(const string& command) {
  string output;
  FILE* pipe = popen(("{ " + command + "; } 2>&1").c_str(), "re");
  require(pipe, CUDA_ERROR_OPERATING_SYSTEM, "a shell could not be started");
  for (char line[512]; fgets(line, sizeof line, pipe);) output += line;
  pclose(pipe);
  return output;
}

static string quoted(const string& path) {
  string text = "'";
  for (char c : path) text += c == '\'' ? "'\\''" : string(1, c);
  return text + "'";
}

// entries defines a HostKernel for each kernel of a source.
static string entries(const string& source) {
  string text = "\n#line 1 \"entries\"\n";
  const string start = "__global__ void ", bounds = "__launch_bounds__(";
  for (size_t at = 0; (at = source.find(start, at)) != string::npos;) {
    at += start.size();
    string mostThreads = "1024";
    if (source.compare(at, bounds.size(), bounds) == 0) {
      at += bounds.size();
      mostThreads = source.substr(at, source.find_first_of(",)", at) - at);
      at = source.find(')', at) + 2;
    }
    const size_t open = source.find('(', at), close = source.find(')', open);
    const string name = source.substr(at, open - at);
    const int count = close == open + 1 ? 0 : 1 + std::count(&source[open], &source[close], ',');
    text += "static void enter_" + name + "(const u64* bits) { auto a = (const HostArgument*)bits; " + name + "(";
    for (int i = 0; i < count; i++) text += format(i ? ", a[%d]" : "a[%d]", i);
    text += format("); }\n[[gnu::visibility(\"default\")]] HostKernel host_kernel_%s = {enter_%s, %d, %s};\n", name.c_str(), name.c_str(), count, mostThreads.c_str());
  }
  return text;
}

// A Build is a source and its flags. Its files are in the driver's own folder.
struct Build {
  const string &source, flags;
  const string folder = ownFolder();
  const string path = format("%s/modules/%016zx-%zx.so", folder.c_str(), std::hash<string>()(flags + source), source.size());

  Build(const string& source, bool checked, bool optimized)
      : source(source), flags(commonFlags + (checked ? checkFlags : "-fno-asynchronous-unwind-tables ") + (optimized ? "-O1" : "-O0")) {}

  static string ownFolder() {
    Dl_info self;
    dladdr(&host_place, &self);
    return string(self.dli_fname, strrchr(self.dli_fname, '/'));
  }

  bool cached() const { return access(path.c_str(), R_OK) == 0; }

  // load compiles unless that has been done. Other processes wait for the lock, and then find the result.
  void* load(int failure = CUDA_ERROR_INVALID_IMAGE) const {
    string log;
    if (!cached()) {
      const string draft = format("%s.%d.cc", path.c_str(), gettid()), text = source + entries(source);
      FILE* file = fopen(draft.c_str(), "we");
      require(file && (fputs(text.c_str(), file) | fclose(file)) >= 0, CUDA_ERROR_OPERATING_SYSTEM, "the source could not be written");
      log = shell("cd " + quoted(folder) + " && out=" + quoted(path) + " && (flock 9; [ -f \"$out\" ] || { ${CXX:-g++} " + flags +
                  " -I. " + quoted(draft) + " libcuda.so.1 -o \"$out.draft\" && mv \"$out.draft\" \"$out\"; }) 9>\"$out.lock\"");
      unlink(draft.c_str());
    }
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (!library) throw Refusal{failure, log.empty() ? dlerror() : log};
    return library;
  }
};

// linesOf quotes the lines of kernels.cu that a fault's calls lie in, innermost first.
static string linesOf(const Fault& fault, const string& source) {
  string text;
  const string file = "kernels.cu";
  for (void* address : fault.calls) {
    Dl_info library;
    if (!dladdr(address, &library) || !strstr(library.dli_fname, "/modules/")) continue;
    const string places = shell(format("addr2line -sie %s %#zx", quoted(library.dli_fname).c_str(), (char*)address - 1 - (char*)library.dli_fbase));
    for (size_t place = 0; (place = places.find(file + ":", place)) != string::npos;) {
      const int line = atoi(&places[place += file.size() + 1]);
      size_t at = source.find(file + "\"\n");
      for (int i = 0; i < line; i++) at = source.find('\n', at) + 1;
      at = source.find_first_not_of(' ', at);
      if (line > 0) text += format("\n  %s:%d: %s", file.c_str(), line, source.substr(at, source.find('\n', at) - at).c_str());
    }
  }
  return text;
}
