//! The names by which a front end speaks to the pass (`docs/internals/requests.md`).

/// Every function whose name starts with this is a request for a derivative.
pub const REQUEST_PREFIX: &str = "__zymase_request";

pub const MODE: &str = "__zymase_mode";
pub const DUPLICATE: &str = "__zymase_duplicate";
pub const APPLY_RULE: &str = "__zymase_apply_rule";
pub const IS_DIFFERENTIATED: &str = "__zymase_is_differentiated";
pub const PARALLEL: &str = "__zymase_parallel";
pub const OPAQUE_PREFIX: &str = "__zymase_opaque_";

/// Names the calls by which a kernel's own code uses the GPU.
pub const DEVICE_PREFIX: &str = "__zymase_device_";

pub const RULE: &str = "__zymase_rule";
pub const INACTIVE: &str = "__zymase_inactive";
pub const KEEP_WHOLE: &str = "__zymase_keep_whole";
pub const LIKE: &str = "__zymase_like";
pub const DECLARATIONS: [&str; 4] = [RULE, INACTIVE, KEEP_WHOLE, LIKE];
/// `(original, replacement, kept_types, skips_others)`
pub const REPLACE: &str = "__zymase_replace";
/// Starts the name of each function that calls [`REPLACE`].
pub const REPLACEMENTS_PREFIX: &str = "zymase.replacements.";
/// `(global, shadow, direction)`
pub const SHADOW: &str = "__zymase_shadow";
