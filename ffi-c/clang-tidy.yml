# Left out: C11's optional Annex K, which glibc lacks; signatures that dlock.h dictates; casts
# of void pointers, which C does not need; and `static` on the cases, which dlsym must find.
Checks: >
  bugprone-*, cert-*, clang-analyzer-*, misc-*, performance-*,
  -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling,
  -bugprone-easily-swappable-parameters, -misc-include-cleaner,
  -bugprone-multi-level-implicit-pointer-conversion, -misc-use-internal-linkage
WarningsAsErrors: '*'
HeaderFilterRegex: '.*'
