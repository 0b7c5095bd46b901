#include "ops/movement.h"

#include <fmt/format.h>

#include <algorithm>

#include "graph/operator.h"
#include "graph/print.h"
#include "ops/elementwise.h"
#include "support/error.h"

namespace vitrail {
namespace {

/// Reads `x` moved along `dim` by `-start`, and zero outside it.
Scalar shifted(const Tensor& x, Axes indices, int dim, const Index& start) {
  const Index position = indices[dim] += start;
  return x.at(std::move(indices), {position, x.size(dim) - 1 - position});
}

class Reshape : public Operator {
 public:
  explicit Reshape(Shape shape) : shape_(std::move(shape)) {}

  std::string describe() const override { return fmt::format("reshape{{{}}}", to_string(shape_)); }

  Tensors decompose(const Tensors& operands) const override {
    const Tensor& x = operands[0];
    if (product(x.shape()) != product(shape_))
      reject("cannot reshape {} to {}", to_string(x.shape()), to_string(shape_));
    return {compute(x.graph(), shape_, [&](const Axes& i) {
      const Index offset = dot(i, dense_strides(shape_));
      const Shape strides = dense_strides(x.shape());
      Axes indices;
      for (int dim = 0; dim < x.rank(); ++dim) {
        indices.push_back((offset / strides[dim]) - (dim == 0 ? 0 : offset / strides[dim - 1] * x.size(dim)));
      }
      return x.at(indices);
    })};
  }

  Tensors gradient(const Backward& backward) const override {
    return {reshape(backward.result_gradients[0], backward.operands[0].shape())};
  }

 private:
  Shape shape_;
};

class Transpose : public Operator {
 public:
  explicit Transpose(std::vector<int> order) : order_(std::move(order)) {}

  std::string describe() const override { return fmt::format("transpose{{{}}}", fmt::join(order_, ", ")); }

  Tensors decompose(const Tensors& operands) const override {
    const Tensor& x = operands[0];
    const std::vector<int> sources = inverse();
    if (order_.size() != x.rank() || std::ranges::count(sources, x.rank()) > 0) {
      reject("{} does not permute the dimensions of {}", describe(), to_string(x.type()));
    }
    Shape shape;
    for (const int dim : order_) shape.push_back(x.size(dim));
    Axes indices;
    for (const int axis : sources) indices.push_back(Index::axis(axis));
    return {compute(x.graph(), shape, [&](const Axes&) { return x.at(indices); })};
  }

  Tensors gradient(const Backward& backward) const override {
    return {transpose(backward.result_gradients[0], inverse())};
  }

 private:
  std::vector<int> inverse() const {
    std::vector<int> positions;
    for (int dim = 0; dim < order_.size(); ++dim) {
      positions.push_back(static_cast<int>(std::ranges::find(order_, dim) - order_.begin()));
    }
    return positions;
  }

  std::vector<int> order_;
};

class Slice : public Operator {
 public:
  Slice(int dim, Index start, Index size) : dim_(dim), start_(std::move(start)), size_(std::move(size)) {}

  std::string describe() const override {
    return fmt::format("slice{{dim {}, start {}, size {}}}", dim_, to_string(start_), to_string(size_));
  }

  Tensors decompose(const Tensors& operands) const override {
    Shape shape = operands[0].shape();
    shape[dim_] = size_;
    return {compute(operands[0].graph(), shape,
                    [&](const Axes& i) { return shifted(operands[0], i, dim_, start_); })};
  }

  Tensors gradient(const Backward& backward) const override {
    return {slice(backward.result_gradients[0], dim_, 0 - start_, backward.operands[0].size(dim_))};
  }

 private:
  int dim_;
  Index start_;
  Index size_;
};

class Concatenate : public Operator {
 public:
  explicit Concatenate(int dim) : dim_(dim) {}

  std::string describe() const override { return fmt::format("concatenate{{dim {}}}", dim_); }

  Tensors decompose(const Tensors& parts) const override {
    TensorType type = parts[0].type();
    const Axes axes = axis_range(0, parts[0].rank());
    Index start = 0;
    Scalar element;
    for (const Tensor& part : parts) {
      if (part.rank() == parts[0].rank()) type.shape[dim_] = part.size(dim_);
      if (part.type() != type)
        reject("cannot concatenate {} and {}", to_string(parts[0].type()), to_string(part.type()));
      element = select(Scalar::inside(axes[dim_] - start), shifted(part, axes, dim_, 0 - start), element);
      start += part.size(dim_);
    }
    type.shape[dim_] = start;
    return {compute(parts[0].graph(), type.shape, [&](const Axes&) { return element; })};
  }

  Tensors gradient(const Backward& backward) const override {
    Tensors gradients;
    Index start = 0;
    for (const Tensor& part : backward.operands) {
      gradients.push_back(slice(backward.result_gradients[0], dim_, start, part.size(dim_)));
      start += part.size(dim_);
    }
    return gradients;
  }

 private:
  int dim_;
};

class GatherRows : public Operator {
 public:
  std::string describe() const override { return "gather_rows"; }

  Tensors decompose(const Tensors& operands) const override {
    const Tensor& table = operands[0];
    const Tensor& rows = operands[1];
    if (table.rank() == 0 || rows.rank() != 1 || is_float(rows.element())) {
      reject("gather_rows takes a table and a list of integers, not {} and {}", to_string(table.type()),
             to_string(rows.type()));
    }
    Shape shape = table.shape();
    shape[0] = rows.size(0);
    return {compute(table.graph(), shape, [&](const Axes& i) {
      Axes indices = i;
      indices[0] = 0;
      return Scalar::load({table.id(), indices, {}, {0}}, table.element(), {rows(i[0])});
    })};
  }

  Tensors gradient(const Backward& backward) const override {
    Graph& graph = backward.operands[0].graph();
    const Tensor zeros = full(graph, backward.operands[0].shape(), 0);
    return {
        add_node(graph, Scatter{zeros.id(), backward.operands[1].id(), backward.result_gradients[0].id()})[0],
        {}};
  }
};

}  // namespace

int dimension_of(const Tensor& x, int dim) {
  if (dim < -x.rank() || dim >= x.rank()) reject("{} has no dimension {}", to_string(x.type()), dim);
  return dim < 0 ? dim + x.rank() : dim;
}

Tensor reshape(const Tensor& x, Shape shape) {
  if (x.shape() == shape) return x;
  return apply_operator(Reshape(std::move(shape)), {x})[0];
}

Tensor transpose(const Tensor& x, std::vector<int> order) {
  return apply_operator(Transpose(std::move(order)), {x})[0];
}

Tensor slice(const Tensor& x, int dim, Index start, Index size) {
  return apply_operator(Slice(dimension_of(x, dim), std::move(start), std::move(size)), {x})[0];
}

Tensor concatenate(const Tensors& parts, int dim) {
  return apply_operator(Concatenate(dimension_of(parts.at(0), dim)), parts)[0];
}

Tensor gather_rows(const Tensor& table, const Tensor& rows) {
  return apply_operator(GatherRows(), {table, rows})[0];
}

}  // namespace vitrail
