#include "core/text.hpp"

#include <cmath>

#include "support.hpp"

namespace quinkit::test {

TEST_CASE("counts have commas from five digits on") {
  CHECK(format_count(9999) == "9999");
  CHECK(format_count(10430) == "10,430");
  CHECK(format_count(-123456) == "-123,456");
  CHECK(format_count(1234567890) == "1,234,567,890");
  CHECK(counted(1, "row") == "1 row");
  CHECK(counted(20000, "row") == "20,000 rows");
}

TEST_CASE("a real number's whole part is written out while it is exact") {
  CHECK(format_real(10430.2, 4) == "10,430");
  CHECK(format_real(-10430.25, 7) == "-10,430.25");
  CHECK(format_real(9999.7, 3) == "10,000");
  CHECK(format_real(0.123456789, 7) == "0.1234568");
  CHECK(format_real(1.5e-9, 3) == "1.5e-09");
  CHECK(format_real(2.5e20, 3) == "2.5e+20");
  CHECK(format_real(-HUGE_VAL, 3) == "-inf");
}

}  // namespace quinkit::test
