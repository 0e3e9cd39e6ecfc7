#include "kernels/common/no_cuda.hpp"

#include "kernels/svm/steps.hpp"

namespace reckon {

std::unique_ptr<svm::TrainSteps> svm::make_cuda_trainer(Run&, const Points&, double) {
  refuse_cuda();
}
std::unique_ptr<svm::Evaluator> svm::make_cuda_evaluator(Run&, const Points&, const Expansion&) {
  refuse_cuda();
}
std::unique_ptr<svm::DeviceReader> svm::make_cuda_reader(Run&, const Frame&,
                                                         const Matrix<double>&) {
  refuse_cuda();
}

}  // namespace reckon
