#include "storage/measurements.h"

#include "storage/scratch.h"

namespace vitrail {
namespace {

using Pairs = std::vector<NumberPair>;

Pairs columns_of(std::string_view text) {
  return read_columns(Scratch().write("lab.csv", text), {"expected", "measured"});
}
Pairs function_of(std::string_view text) { return read_function(Scratch().write("dac.csv", text), "x"); }

std::string in_utf16(std::string_view ascii, bool big_endian) {
  std::string bytes = big_endian ? "\xFE\xFF" : "\xFF\xFE";
  for (const char letter : ascii) bytes += big_endian ? std::string{'\0', letter} : std::string{letter, '\0'};
  return bytes;
}

TEST(Measurements, ReadTheSameHoweverTheyWereSaved) {
  const std::string tabs = "expected\tmeasured\r\n1.5\t-0.25\r\n1234.5\t3\r\n";
  for (const std::string& text : std::vector<std::string>{
           "expected,measured\n1.5,-0.25\n1234.5,3", "expected;measured\n1,5;-0,25\n1.234,5;3\n",
           "\xEF\xBB\xBF" + tabs, in_utf16(tabs, false), in_utf16(tabs, true),
           "expected,measured\r1.5,-.25\r+1.2345E3,3.\r",
           "sep=;\nExpected, measured\nG;4;8\n\nMEASURED;Expected;\n;;\n\u22120,25;1,5;\n3;1 234,5\n",
           "\"expected\",\"measured\",note\n\"1,5\",\"-0,25\",\"a \"\"b\"\",\nc\"\n\"1234,5\",3,5\" wafer\n",
           "n,Expected (mV),Measured [mV],measured noise\n#1,1.5,-0.25,9\n#2,\"1,234.5\",3,9\n",
           "run,expected_v,measured_v\n,V,V\n1,1.5,-0.25\n#2,7,7\n3,1234.5,3\nTotal,1236,2.75\nEnd\n",
           "# expected measured\n  1.5   -0.25\n1234.5  3\n",
           "expected|measured\n1.5|-0.25\nexpected|measured\n1234.5|3\n"}) {
    EXPECT_EQ(columns_of(text), (Pairs{{1.5, -0.25}, {1234.5, 3}})) << text;
  }
}

TEST(Measurements, OtherCellsDecideWhatACommaMeans) {
  EXPECT_EQ(columns_of("expected;measured\n1,234;0,125"), (Pairs{{1.234, 0.125}}));
  EXPECT_EQ(columns_of("expected;measured\n1,234;0.125"), (Pairs{{1234, 0.125}}));
  EXPECT_EQ(columns_of("expected;measured\n1.234;2.125"), (Pairs{{1.234, 2.125}}));
}

TEST(Measurements, RejectWhatIsWrongOrAmbiguous) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"expected;measured\n1,234;2,125", "line 2: \"1,234\" could be 1.234 or 1234"},
           {"expected;measured\n1.5;2\n3;4,5", "line 3: \"4,5\" has a decimal comma, but \"1.5\" on line 2"},
           {"expected,measured\n1,5,2,5", "line 2: there are 4 cells under 2 headings; decimal commas"},
           {"expected measured t\n1 2 3\n4 6", "line 3: there are 2 cells under 3 headings"},
           {"expected (V),measured (mV)\n1,2", R"(line 1: one column is in "V" and the other in "mV")"},
           {"expected,measured\nV,mV\n1,2", "line 2: one column is in"},
           {"expected,measured 1,measured 2\n1,2,3", R"(line 1: both "measured 1" and "measured 2")"},
           {"expected,measured,n\n1,2,\"a\nb\"\n3,NaN\n", R"(line 4: measured must be a number, not "NaN")"},
           {"expected,measured\n#DIV/0!,2\n3,4", "line 2: expected must be a number"},
           {"expected,measured\n1,\n3,4", "line 2: measured must be a number"},
           {"ideal,measured\n1,2", "no row with the headings 'expected' and 'measured'"},
           {std::string("PK\3\4\0\0", 6), "is not text"},
           {"\xFF\xFEx", "is damaged"}}) {
    EXPECT_THAT([&written = text] { columns_of(written); }, rejects(message));
  }
}

TEST(Measurements, AFunctionNeedsNoHeadings) {
  for (const std::string_view text : {"-1,0.5\n1,2", "-1;0,5\n1;2", "-1,0 0,5\n1,0 2,0",
                                      "Modulator\nV,T\n-1,0.5\n1,2", "out,x,by\n0.5,-1,hand\n2,1,hand"}) {
    EXPECT_EQ(function_of(text), (Pairs{{-1, 0.5}, {1, 2}})) << text;
  }
  EXPECT_THAT([] { function_of("x,y\n-1,n/a\n0,1\n1,2"); }, rejects("line 2: the value must be a number"));
  EXPECT_THAT([] { function_of("-1,0\n0,0,5\n1,1"); }, rejects("line 2: there must be two columns"));
  EXPECT_THAT([] { function_of("(1),(2)\n0,1\n1,2"); }, rejects("line 1: x must be a number"));
  EXPECT_THAT([] { function_of("x,y\n"); }, rejects("no row of two numbers"));
}

}  // namespace
}  // namespace vitrail
