#include "photonic/reference/svd.h"

#include <Eigen/SVD>

namespace vitrail::photonic::reference {

Svd singular_value_decomposition(std::span<const double> matrix, std::int64_t size) {
  using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  // A square matrix needs no preconditioner, which is most of what Eigen would compile.
  const Eigen::JacobiSVD<Matrix, Eigen::NoQRPreconditioner> svd(Matrix::Map(matrix.data(), size, size),
                                                                Eigen::ComputeFullU | Eigen::ComputeFullV);
  const auto elements = [](const Matrix& part) {
    return std::vector(part.data(), part.data() + part.size());
  };
  return {elements(svd.matrixU()), elements(svd.singularValues()), elements(svd.matrixV().transpose())};
}

}  // namespace vitrail::photonic::reference
