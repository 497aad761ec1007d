# Sums a Go coverage profile by package. A block appears once for each test binary, and counts if any has run it.
NR > 1 {
  statements[$1] = $2
  if ($3 > 0) ran[$1] = $2
}

END {
  for (block in statements) {
    package = block
    sub(/\/[^\/]*$/, "", package)
    total[package] += statements[block]
    covered[package] += ran[block]
  }
  for (package in total)
    if (total[package] > 0)
      printf "%5.1f%% of %5d  %s\n", 100 * covered[package] / total[package], total[package], package
}
