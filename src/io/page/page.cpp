#include "io/page/page.hpp"

#include <fmt/format.h>

#include "io/page/markup.hpp"
#include "io/pending_file.hpp"

namespace quinkit::page {
namespace {

constexpr std::size_t figure_bytes = 3'000'000;
constexpr std::size_t body_bytes = 3'800'000;
constexpr std::size_t listing_bytes = 200'000;  // five times that, if every letter must be escaped

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --ink: #1d2530; --soft: #5b6675; --rule: #e1e5ea; --card: #fff; --back: #f4f6f8 }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e6eaef; --soft: #9aa6b5; --rule: #343d49; --card: #1c222b; --back: #12161c }
}
body { margin: 0 auto; padding: 20px; max-width: 1320px; font: 15px/1.45 system-ui, sans-serif; color: var(--ink);
       background: var(--back); overflow-wrap: anywhere }
h1 { margin: 0; font-size: 26px }
h2 { margin: 0; font-size: 19px }
h2 small { margin-left: 8px; font-size: 14px; font-weight: normal; color: var(--soft) }
h3 { margin: 14px 0 0; font-size: 16px }
p { margin: 2px 0 0 }
header p, .legend { color: var(--soft) }
section { margin-top: 16px; padding: 16px 20px; background: var(--card); border: 1px solid var(--rule); border-radius: 8px }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(380px, 100%), 1fr)); gap: 0 28px }
figure { margin: 14px 0 0; min-width: 0 }
.wide { grid-column: 1 / -1 }
figcaption { font-weight: 600; font-size: 14px }
.legend { min-height: 20px; font-size: 13px }
.legend span { display: inline-block; margin-right: 12px }
.legend i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; border-radius: 2px; background: currentColor }
svg { display: block; width: 100%; overflow: visible }
text { font-size: 12px; fill: var(--soft) }
path { fill: none; stroke: currentColor; stroke-linecap: round; stroke-linejoin: round }
.grid { stroke: var(--rule) }
.line { stroke-width: 2 }
.knots { stroke-width: 6 }
.dots { stroke-width: 5; opacity: .7 }
.rings { stroke-width: 11 }
.holes { stroke-width: 6; stroke: var(--card) }
.area { fill: currentColor; stroke: var(--card); stroke-width: .5 }
.band { fill: currentColor; stroke: none; opacity: .25 }
.ink { color: var(--ink) }
.c0 { color: #2f76c7 } .c1 { color: #ec8a1f } .c2 { color: #23a078 } .c3 { color: #d64a5c } .c4 { color: #8d66cf }
.c5 { color: #9c6b45 } .c6 { color: #e07fc0 } .c7 { color: #828d99 } .c8 { color: #aeb024 } .c9 { color: #35b8d1 }
.scroll, pre { margin: 6px 0 0; max-height: 520px; overflow: auto }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: 3px 18px 3px 0; text-align: left; border-bottom: 1px solid var(--rule) }
.text table { width: 100%; margin-top: 6px; white-space: normal }
.text td { vertical-align: top; min-width: 4em }
th { position: sticky; top: 0; background: var(--card); color: var(--soft) }
pre { font-size: 13px }
</style>
)";

}  // namespace

Page::Page(const std::string& title, const std::string& subtitle)
    : title_(escaped(title)),
      body_(fmt::format("<header><h1>{}</h1><p>{}</p></header>\n", title_, escaped(subtitle, 400))) {}

void Page::start_section(const std::string& heading, const std::string& kind, const std::string& sentence) {
  if (!has_room()) is_cut_ = true;
  if (body_.size() > body_bytes) return;
  if (!body_.ends_with("</header>\n")) body_ += "</div></section>\n";
  body_ += fmt::format("<section><h2>{}<small>{}</small></h2><p>{}</p><div class=\"figures\">\n", escaped(heading),
                       escaped(kind), escaped(sentence, 600));
}

void Page::add_subheading(const std::string& text) { add_figure(R"(<h3 class="wide">)" + escaped(text) + "</h3>\n"); }

bool Page::has_room() const { return body_.size() < figure_bytes; }

void Page::add_figure(const std::string& html) {
  if (has_room() && body_.size() + html.size() < body_bytes) {
    body_ += html;
  } else {
    is_cut_ = true;
  }
}

void Page::save(const std::string& path, const std::string& heading, const std::string& listing) const {
  PendingStream file(path);
  file.stream() << head << "<title>" << title_ << "</title></head><body>\n" << body_ << "</div></section>\n";
  if (is_cut_) file.stream() << "<p>The rest was left out, to keep this page small.</p>\n";
  file.stream() << "<section><h2>" << escaped(heading) << "</h2><pre>" << escaped(listing, listing_bytes)
                << "</pre></section></body></html>\n";
  file.commit();
}

}  // namespace quinkit::page
