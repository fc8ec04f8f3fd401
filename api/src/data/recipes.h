#pragma once

#include "data/pixels.h"
#include "oneflow/api/data/augment.h"

// preprocess and augment in steps, so that a dataset can decode only what is kept and write into its batch.

namespace oneflow::detail {

/// Each throws ValueError for an option out of range.
void check_recipe(const data::PreprocessOptions& options);
void check_recipe(const data::AugmentOptions& options);

/// All of preprocess but the normalising.
Pixels scaled_centre(const Pixels& source, const data::PreprocessOptions& options);

Window draw_crop(Size2d image, data::Random& random, const data::RandomCropOptions& options);

/// All of augment that follows draw_crop. `output` is as Normalizer::write takes it.
void augment_crop(const Pixels& crop, data::Random& random, const data::AugmentOptions& options, const Tensor& output);

void rand_augment(const Pixels& pixels, data::Random& random, const data::RandAugmentOptions& options,
                  const data::WarpOptions& warp);

}  // namespace oneflow::detail
