#include "Overlay.h"

namespace vpto::sim {

/// Calls `visit(page, offset in the page, length, offset in the range)` for each page's part of a range.
template <typename Visit>
static void forEachPage(int64_t start, int64_t length, Visit visit) {
  for (int64_t done = 0; done < length;) {
    int64_t within = (start + done) % pageBytes, count = std::min(length - done, pageBytes - within);
    visit((start + done) / pageBytes, within, count, done);
    done += count;
  }
}

void Overlay::importOrigins(const Origin *from, int64_t count, Origin *to) const {
  if (importer)
    importer->import(from, count, to);
  else
    std::copy_n(from, count, to);
}

void Overlay::read(int64_t start, int64_t length, Bytes &out, int64_t at) const {
  if (!out.isDefined())
    out.clear(at, length);
  if (pages.empty() && base.origins.empty()) {
    std::memcpy(out.data() + at, base.array.data + start, length);
    return;
  }
  forEachPage(start, length, [&](int64_t number, int64_t within, int64_t count, int64_t done) {
    if (auto own = pages.find(number); own != pages.end()) {
      const Page &page = *own->second;
      std::memcpy(out.data() + at + done, page.data + within, count);
      if (page.origins && !areDefined(page.origins->data() + within, count))
        std::copy_n(page.origins->data() + within, count, out.trackOrigins() + at + done);
      return;
    }
    std::memcpy(out.data() + at + done, base.array.data + start + done, count);
    if (auto origins = base.origins.find(number); origins != base.origins.end())
      importOrigins(origins->second.data() + within, count, out.trackOrigins() + at + done);
  });
}

void Overlay::write(int64_t start, int64_t length, const uint8_t *data, const Origin *origins) {
  forEachPage(start, length, [&](int64_t number, int64_t within, int64_t count, int64_t done) {
    std::unique_ptr<Page> &page = pages[number];
    if (!page) {
      page.reset(new Page);
      if (int64_t first = number * pageBytes; count < pageBytes)
        std::memcpy(page->data, base.array.data + first, std::min(pageBytes, base.array.size - first));
      if (auto old = base.origins.find(number); old != base.origins.end()) {
        page->origins = std::make_unique<PageOrigins>();
        importOrigins(old->second.data(), pageBytes, page->origins->data());
      }
    }
    std::memcpy(page->data + within, data + done, count);
    if (origins && !areDefined(origins + done, count)) {
      if (!page->origins)
        page->origins = std::make_unique<PageOrigins>();
      std::copy_n(origins + done, count, page->origins->data() + within);
    } else if (page->origins) {
      std::fill_n(page->origins->data() + within, count, 0);
    }
  });
}

void Overlay::merge(Overlay &other, const IntervalSet &ranges, bool changedOnlyThose, OriginImporter &importer) {
  ranges.forEach([&](int64_t start, int64_t stop, bool) {
    forEachPage(start, stop - start, [&](int64_t number, int64_t within, int64_t count, int64_t done) {
      std::unique_ptr<Page> &page = other.pages.at(number);
      if (!page)
        return;
      if (changedOnlyThose && !page->origins && !pages.count(number)) {
        pages[number] = std::move(page);
        return;
      }
      PageOrigins origins;
      if (page->origins)
        importer.import(page->origins->data() + within, count, origins.data());
      write(start + done, count, page->data + within, page->origins ? origins.data() : nullptr);
    });
  });
}

void Overlay::commit(CommittedArray &target, const IntervalSet &ranges) {
  ranges.forEach([&](int64_t start, int64_t stop, bool) {
    forEachPage(start, stop - start, [&](int64_t number, int64_t within, int64_t count, int64_t done) {
      std::memcpy(target.array.data + start + done, pages.at(number)->data + within, count);
    });
  });
  for (const auto &[number, page] : pages)
    if (page->origins && !areDefined(page->origins->data(), pageBytes))
      target.origins[number] = *page->origins;
    else
      target.origins.erase(number);
  clear();
}

} // namespace vpto::sim
