/* Forecasts with an exported rollcast model, on onnxruntime's C API alone.
 *
 *   forecast [-e END] [-s SEED] [-n SAMPLES] [-t STEPS] [-p] MODEL.onnx < readings.csv
 *
 * In: a line for each of the model's steps, oldest first, with its columns in order and no header. An empty
 * cell is missing. If the model has known-ahead columns, STEPS more lines follow that hold only those.
 * Out: a JSON line for each step and target, with the mean and three quantiles, and with -p the paths.
 */
#define _DEFAULT_SOURCE
#include <errno.h>
#include <math.h>
#include <onnxruntime_c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition, ...) \
  if (!(condition)) fprintf(stderr, "Error: " __VA_ARGS__), fputc('\n', stderr), exit(1)
#define ORT(call) \
  for (OrtStatus *status = ort->call; status;) REQUIRE(0, "onnxruntime: %s", ort->GetErrorMessage(status))
#define INT64 ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64
#define DOUBLE ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE

typedef struct { int64_t count; char **at; } Names; /* each as JSON spells it, quotes included */
typedef struct { size_t count; const char *names[8]; OrtValue *values[8]; } Feeds;

static const OrtApi *ort;

static void *resize(void *memory, size_t bytes) {
  REQUIRE(memory = realloc(memory, bytes + 1), "out of memory");
  return memory;
}

static int64_t integer(const char *text, int64_t low, int64_t high) {
  char *rest;
  errno = 0;
  long long value = strtoll(text, &rest, 10);
  REQUIRE(*text && !*rest && !errno && low <= value && value <= high,
          "%s is not a whole number from %lld to %lld", text, (long long)low, (long long)high);
  return value;
}

/* Microseconds since 1970, on the training table's wall clock. */
static int64_t ticks(const char *text) {
  struct tm t = {0};
  int used = 0;
  sscanf(text, "%4d-%2d-%2d%n%*1[T ]%2d:%2d%n:%2d%n", &t.tm_year, &t.tm_mon, &t.tm_mday, &used, &t.tm_hour,
         &t.tm_min, &used, &t.tm_sec, &used);
  t.tm_year -= 1900, t.tm_mon -= 1;
  struct tm given = t;
  int64_t seconds = timegm(&t); /* carries whatever is out of range into the next field */
  REQUIRE(used && !text[used] && t.tm_mon == given.tm_mon && t.tm_hour == given.tm_hour &&
              t.tm_min == given.tm_min, "-e needs the last reading's time, such as 2016-05-27T18:00");
  return seconds * 1000000;
}

/* The file ends in a 28-byte entry with the CRC-32 of all before it, which onnxruntime does not check. */
static OrtSession *open_model(OrtEnv *env, const char *path) {
  FILE *file = fopen(path, "rb");
  REQUIRE(file, "cannot read %s: %s", path, strerror(errno));
  unsigned char *content = NULL;
  size_t size = 0;
  for (size_t got = 1; got; size += got) {
    content = resize(content, size + 65536);
    got = fread(content + size, 1, 65536, file);
  }
  fclose(file);
  uint32_t crc = ~0u;
  for (size_t i = 0; i + 28 < size; i++) {
    crc ^= content[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1) * 0xEDB88320u;
  }
  char digits[9];
  sprintf(digits, "%08x", ~crc);
  REQUIRE(size > 28 && !memcmp(content + size - 8, digits, 8),
          "%s is damaged, or is no rollcast ONNX file", path);
  OrtSessionOptions *options;
  OrtSession *session;
  ORT(CreateSessionOptions(&options));
  ORT(SetIntraOpNumThreads(options, 1));
  ORT(CreateSessionFromArray(env, content, size, options, &session));
  ort->ReleaseSessionOptions(options), free(content);
  return session;
}

/* The spec is compact JSON, and each key that is read here first occurs at its top level. */
static const char *entry(const char *spec, const char *key) {
  char pattern[32];
  int length = sprintf(pattern, "\"%s\":", key);
  const char *found = spec ? strstr(spec, pattern) : NULL;
  REQUIRE(found, "the model's description has no %s", key);
  return found + length;
}

static Names names(const char *list) {
  Names found = {0};
  for (const char *end; *list != ']' && *++list == '"'; list = end + 1) {
    for (end = list + 1; *end && *end != '"'; end++) end += *end == '\\' && end[1];
    REQUIRE(*end, "the model's description is cut short");
    found.at = resize(found.at, (found.count + 1) * sizeof(char *));
    found.at[found.count++] = strndup(list, end + 1 - list);
  }
  return found;
}

static int position(Names among, const char *name) {
  for (int i = 0; i < among.count; i++)
    if (!strcmp(among.at[i], name)) return i;
  return -1;
}

/* Returns (rows, columns). The graph checks nothing, so this refuses what it cannot take. */
static double *read_rows(Names columns, Names targets, int log, int64_t *rows) {
  double *table = NULL;
  char *line = NULL;
  size_t room = 0, used = 0;
  for (*rows = 0; getline(&line, &room, stdin) > 0; ++*rows) {
    table = resize(table, (used + columns.count) * sizeof(double));
    char *cell = line, *rest;
    for (int c = 0; c < columns.count; c++, cell = rest + 1) {
      double value = strtod(cell, &rest);
      table[used++] = value = rest == cell ? NAN : value;
      rest += strspn(rest, " \t\r\n");
      REQUIRE(*rest == (c + 1 < columns.count ? ',' : 0), "line %lld must be %lld numbers, with commas between",
              (long long)*rows + 1, (long long)columns.count);
      REQUIRE(!(fabs(value) > 1e30 || (log && value < 0 && position(targets, columns.at[c]) >= 0)),
              "line %lld: %s cannot be %g", (long long)*rows + 1, columns.at[c], value);
    }
  }
  free(line);
  return table;
}

static int has_target(const double *rows, int64_t count, Names columns, Names targets) {
  for (int64_t i = 0; i < count * columns.count; i++)
    if (!isnan(rows[i]) && position(targets, columns.at[i % columns.count]) >= 0) return 1;
  return 0;
}

/* Adds an input, and returns its memory for the caller to fill. */
static void *feed(Feeds *feeds, const char *name, ONNXTensorElementDataType type, size_t axes,
                  const int64_t *shape) {
  OrtAllocator *allocator;
  void *data;
  ORT(GetAllocatorWithDefaultOptions(&allocator));
  ORT(CreateTensorAsOrtValue(allocator, shape, axes, type, &feeds->values[feeds->count]));
  ORT(GetTensorMutableData(feeds->values[feeds->count], &data));
  feeds->names[feeds->count++] = name;
  return data;
}

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Plotting positions k / (n + 1), as in rollcast. */
static double quantile(const double *sorted, int64_t count, double level) {
  double rank = fmin(fmax(level * (count + 1) - 1, 0), count - 1), low = sorted[(int64_t)rank];
  return low + (sorted[(int64_t)ceil(rank)] - low) * (rank - floor(rank));
}

/* paths: (samples, horizon, targets) */
static void report(const double *paths, int64_t samples, int64_t horizon, Names targets, int with_paths) {
  double *values = resize(NULL, samples * sizeof(double));
  for (int64_t cell = 0, cells = horizon * targets.count; cell < cells; cell++) {
    double mean = 0;
    for (int64_t i = 0; i < samples; i++) mean += (values[i] = paths[i * cells + cell]) / samples;
    printf("{\"step\": %d, \"target\": %s", (int)(cell / targets.count) + 1, targets.at[cell % targets.count]);
    for (int64_t i = 0; with_paths && i < samples; i++)
      printf("%s%.15g%s", i ? ", " : ", \"paths\": [", values[i], i + 1 < samples ? "" : "]");
    qsort(values, samples, sizeof(double), ascending);
    printf(", \"mean\": %.15g, \"q0.05\": %.15g, \"q0.5\": %.15g, \"q0.95\": %.15g}\n", mean,
           quantile(values, samples, 0.05), quantile(values, samples, 0.5), quantile(values, samples, 0.95));
  }
  free(values);
  REQUIRE(!fflush(stdout) && !ferror(stdout), "cannot write the forecast: %s", strerror(errno));
}

int main(int argc, char **argv) {
  int64_t seed = 0, samples = 100, horizon = 0, rows;
  const char *end = "", *output = "samples";
  int with_paths = 0, flag;
  while ((flag = getopt(argc, argv, ":e:s:n:t:p")) != -1 && flag != '?' && flag != ':') {
    if (flag == 'e') end = optarg;
    if (flag == 's') seed = integer(optarg, INT64_MIN, INT64_MAX);
    if (flag == 'n') samples = integer(optarg, 1, 1000000);
    if (flag == 't') horizon = integer(optarg, 1, 10000);
    if (flag == 'p') with_paths = 1;
  }
  REQUIRE(flag == -1 && optind + 1 == argc,
          "usage: forecast [-e END] [-s SEED] [-n SAMPLES] [-t STEPS] [-p] MODEL.onnx < readings.csv");

  OrtEnv *env;
  OrtAllocator *allocator;
  OrtModelMetadata *metadata;
  char *spec;
  setenv("ORT_DISABLE_TELEMETRY", "1", 1);
  REQUIRE(ort = OrtGetApiBase()->GetApi(ORT_API_VERSION), "libonnxruntime is older than its header");
  ORT(CreateEnv(ORT_LOGGING_LEVEL_FATAL, "rollcast", &env));
  ORT(DisableTelemetryEvents(env));
  OrtSession *session = open_model(env, argv[optind]);
  ORT(GetAllocatorWithDefaultOptions(&allocator));
  ORT(SessionGetModelMetadata(session, &metadata));
  ORT(ModelMetadataLookupCustomMetadataMap(metadata, allocator, "rollcast.spec", &spec));
  REQUIRE(atoi(entry(spec, "format")) == 1, "this program reads format version 1 only");
  REQUIRE(!strncmp(entry(spec, "graph"), "\"rollout\"", 9), "the file holds one map, not the rollout");
  Names columns = names(entry(spec, "columns")), targets = names(entry(spec, "targets"));
  Names known = names(entry(spec, "future"));
  int64_t window = atoi(entry(spec, "window")), state_size = atoi(entry(spec, "state_size"));
  horizon = horizon ? horizon : atoi(entry(spec, "horizon"));
  REQUIRE(samples * horizon * targets.count <= 10000000, "samples x steps x targets is over 10,000,000");

  double *table = read_rows(columns, targets, *entry(spec, "log") == 't', &rows);
  int64_t coming = known.count ? horizon : 0, past = rows - coming < window ? rows - coming : window;
  REQUIRE(past > 0, "too few lines: give the history%s", coming ? ", then a line for each step ahead" : "");
  double *ahead = table + (rows - coming) * columns.count, *history = ahead - past * columns.count;
  REQUIRE(has_target(history, past, columns, targets), "the history is all missing");
  REQUIRE(!has_target(ahead, coming, columns, targets), "the last %d lines must hold no target", (int)coming);

  Feeds feeds = {0};
  int64_t one = 1;
  memcpy(feed(&feeds, "history", DOUBLE, 3, (int64_t[]){1, past, columns.count}), history,
         past * columns.count * sizeof(double));
  *(int64_t *)feed(&feeds, "seed", INT64, 1, &one) = seed;
  *(int64_t *)feed(&feeds, "horizon", INT64, 0, NULL) = horizon;
  *(int64_t *)feed(&feeds, "uncertainty", INT64, 0, NULL) = 2; /* full */
  int64_t *numbers = feed(&feeds, "paths", INT64, 1, &samples);
  for (int64_t i = 0; i < samples; i++) numbers[i] = i;
  if (*entry(spec, "needs_end") == 't') *(int64_t *)feed(&feeds, "end", INT64, 1, &one) = ticks(end);
  if (known.count) {
    double *future = feed(&feeds, "future", DOUBLE, 3, (int64_t[]){1, horizon, known.count});
    for (int64_t i = 0; i < horizon * known.count; i++)
      future[i] = ahead[i / known.count * columns.count + position(columns, known.at[i % known.count])];
  }
  if (state_size) { /* NaN has the model find its latent state from the history */
    double *state = feed(&feeds, "state", DOUBLE, 2, (int64_t[]){1, state_size});
    for (int64_t i = 0; i < state_size; i++) state[i] = NAN;
  }

  OrtValue *result = NULL;
  void *paths;
  ORT(Run(session, NULL, feeds.names, (const OrtValue *const *)feeds.values, feeds.count, &output, 1, &result));
  ORT(GetTensorMutableData(result, &paths));
  report(paths, samples, horizon, targets, with_paths);

  /* A program that forecasts again keeps the session, and releases these each time. */
  ort->ReleaseValue(result), free(table);
  while (feeds.count) ort->ReleaseValue(feeds.values[--feeds.count]);
  ort->ReleaseModelMetadata(metadata), ort->ReleaseSession(session), ort->ReleaseEnv(env);
  return 0;
}
