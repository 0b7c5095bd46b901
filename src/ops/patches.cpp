#include "ops/patches.h"

#include "graph/print.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Gives [leading..., taps..., windows...].
Tensor patches_of(const Tensor& x, const Sliding& sliding) {
  const int rank = sliding.rank();
  const Shape shape =
      join(join(sliding.leading, sliding.each(&WindowAxis::kernel)), sliding.each(&WindowAxis::output));
  return compute(x.graph(), shape, [&](const Axes& i) {
    const Axes source =
        sliding.source(join(drop_last(i, 2 * rank), take_last(i, rank)), take_last(i, 2 * rank));
    return x.at(source, sliding.inside(source));
  });
}

/// The transpose of `patches_of`.
Tensor sum_patches(const Tensor& patches, const Sliding& sliding) {
  const int rank = sliding.rank();
  const Tensor sums =
      sum_over_readers(patches.graph(), sliding, {}, [&](const Axes& i, const Axes& taps, const Axes& valid) {
        return patches.at(join(join(drop_last(i, rank), taps), take_last(i, rank)), valid);
      });
  return cast(sums, patches.element());
}

/// The shape of the columns of an image.
Shape columns_shape(const Sliding& sliding) {
  if (sliding.leading.empty()) reject("an image of {} has no channels", to_string(sliding.input_shape()));
  return join(drop_last(sliding.leading),
              {sliding.leading.back() * product(sliding.each(&WindowAxis::kernel)),
               product(sliding.each(&WindowAxis::output))});
}

void require_blocks(const Tensor& x, int64_t block) {
  if (x.rank() < 3 || block < 1) reject("{} has no blocks of size {}", to_string(x.type()), block);
}

/// Permutes the last five dimensions.
Tensor shuffle(const Tensor& x, const std::vector<int>& last) {
  std::vector<int> order = dimension_range(0, x.rank() - 5);
  for (const int dim : last) order.push_back(x.rank() - 5 + dim);
  return transpose(x, order);
}

}  // namespace

Tensor unfold(const Tensor& x, int dim, const Index& size, int64_t step) {
  dim = dimension_of(x, dim);
  if (step < 1 || is_below(size, 0) || is_below(x.size(dim), size))
    reject("{} has no windows of {} that are {} apart", to_string(x.type()), to_string(size), step);
  const Shape shape = with_entry(x.shape(), dim, ((x.size(dim) - size) / step) + 1);
  return compute(x.graph(), join(shape, {size}), [&](const Axes& i) {
    const Index position = (i[dim] * step) + i.back();
    return x.at(with_entry(drop_last(i), dim, position));
  });
}

Tensor unfold_gradient(const Tensor& gradient, int dim, const Index& input_size, int64_t step) {
  if (dim < 0) --dim;
  const Tensor patches = move_dimension(gradient, dim, -1);
  if (dimension_of(gradient, dim) == gradient.rank() - 1)
    reject("dimension {} of {} runs through a window", dim, to_string(gradient.type()));
  const Shape shape = join(drop_last(patches.shape(), 2), {input_size});
  const Tensor sums = gradient.size(-1) == 0
                          ? full(gradient.graph(), shape, Scalar::constant(0, gradient.element()))
                          : sum_patches(patches, slide_onto(shape, {gradient.size(-1)}, {.strides = {step}},
                                                            patches.shape()));
  return move_dimension(sums, -1, dimension_of(gradient, dim));
}

Tensor image_to_columns(const Tensor& x, const Shape& kernel, const Window& window) {
  const Sliding sliding = slide(x.shape(), kernel, window);
  return reshape(patches_of(x, sliding), columns_shape(sliding));
}

Tensor columns_to_image(const Tensor& columns, const Shape& sizes, const Shape& kernel,
                        const Window& window) {
  const Index channels = columns.size(dimension_of(columns, -2)) / max(product(kernel), 1);
  const Shape leading = join(drop_last(columns.shape(), 2), {channels});
  const Sliding sliding = slide(join(leading, sizes), kernel, window);
  if (sizes.size() != kernel.size() || columns_shape(sliding) != columns.shape()) {
    reject("{} are not the columns of an image of {} under a kernel of {}", to_string(columns.type()),
           to_string(sizes), to_string(kernel));
  }
  return sum_patches(reshape(columns, join(join(leading, kernel), sliding.each(&WindowAxis::output))),
                     sliding);
}

Tensor depth_to_space(const Tensor& x, int64_t block, BlockOrder order) {
  require_blocks(x, block);
  const Shape batch = drop_last(x.shape(), 3);
  const Index channels = x.size(-3) / (Index(block) * block);
  const bool blocks_first = order == BlockOrder::block_major;
  const Shape depth = blocks_first ? Shape{block, block, channels} : Shape{channels, block, block};
  const Tensor split = reshape(x, join(join(batch, depth), take_last(x.shape(), 2)));
  return reshape(shuffle(split, blocks_first ? std::vector{2, 3, 0, 4, 1} : std::vector{0, 3, 1, 4, 2}),
                 join(batch, {channels, x.size(-2) * block, x.size(-1) * block}));
}

Tensor space_to_depth(const Tensor& x, int64_t block, BlockOrder order) {
  require_blocks(x, block);
  const Shape batch = drop_last(x.shape(), 3);
  const Index rows = x.size(-2) / block;
  const Index columns = x.size(-1) / block;
  const bool blocks_first = order == BlockOrder::block_major;
  const Tensor split = reshape(x, join(batch, {x.size(-3), rows, block, columns, block}));
  return reshape(shuffle(split, blocks_first ? std::vector{2, 4, 0, 1, 3} : std::vector{0, 2, 4, 1, 3}),
                 join(batch, {x.size(-3) * block * block, rows, columns}));
}

}  // namespace vitrail
