# Left out: C11's optional Annex K, which glibc lacks, and signatures that dlock.h dictates.
Checks: >
  bugprone-*, cert-*, clang-analyzer-*, misc-*, performance-*,
  -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling,
  -bugprone-easily-swappable-parameters, -misc-include-cleaner
WarningsAsErrors: '*'
HeaderFilterRegex: '.*'
