#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>

namespace wattune {

// Some settings as the model sees them, a row each.
struct SettingRows {
  Eigen::ArrayXXf traits;
  Eigen::MatrixXf trends;    // merit may rise or fall with each column; the slopes are standard normal
  Eigen::VectorXf expected;  // the merit before anything is measured
};

// A Gaussian process that learns how much each trait matters.
class MeritModel {
 public:
  struct Belief {
    Eigen::ArrayXf mean, deviation;
  };

  explicit MeritModel(const Eigen::ArrayXf& usual_weights);

  // Takes at least one trial. Each learning step moves the weights on from where the last fit left them.
  void fit(SettingRows tried, const Eigen::VectorXf& merits, int learning_steps);

  Belief predict(const SettingRows& settings) const;
  Eigen::ArrayXf predict_mean(const SettingRows& settings) const;

 private:
  Eigen::ArrayXXf distances_from(const SettingRows& settings) const;
  Eigen::MatrixXf covariance(const SettingRows& settings, const Eigen::ArrayXXf& distances) const;
  void learn(const Eigen::ArrayXXf& distances);
  float signal() const;
  float noise() const;

  // Logarithms of the traits' weights, then of the signal's variance and the noise's.
  Eigen::ArrayXf usual_, scales_;
  Eigen::ArrayXf squared_gradient_;
  SettingRows tried_;
  Eigen::LLT<Eigen::MatrixXf> factor_;
  Eigen::VectorXf coefficients_;
};

}  // namespace wattune
