//! The LLVM passes that run before and after differentiation.

use std::ffi::CStr;

/// Most functions vanish into their callers, so they get only a quick pass. What remains gets most of `O2`, without
/// what makes a loop harder to reverse: peeling, unrolling any but a tiny loop, and loads carried between iterations.
pub const SIMPLIFY: &CStr = c"function(lower-expect),\
    cgscc(inline,function-attrs,function(\
        sroa<modify-cfg>,early-cse<memssa>,jump-threading,simplifycfg,instcombine<no-verify-fixpoint>,\
        loop(loop-rotate,loop-deletion),\
        loop-unroll<O2;full-unroll-max=8;no-partial;no-peeling;no-profile-peeling;no-runtime;no-upperbound>,\
        sroa<modify-cfg>,memcpyopt,dse,simplifycfg)),\
    globaldce,inferattrs,ipsccp,globalopt,require<globals-aa>,function(invalidate<aa>),\
    cgscc(devirt<4>(inline,function-attrs,function(\
        sroa<modify-cfg>,early-cse<memssa>,jump-threading,correlated-propagation,simplifycfg<switch-range-to-icmp>,\
        instcombine<no-verify-fixpoint>,tailcallelim,simplifycfg,reassociate,constraint-elimination,\
        loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,licm,simple-loop-unswitch),\
        simplifycfg,instcombine<no-verify-fixpoint>,loop(loop-idiom,indvars,loop-deletion),\
        loop-unroll<O2;full-unroll-max=8;no-partial;no-peeling;no-profile-peeling;no-runtime;no-upperbound>,\
        sroa<modify-cfg>,gvn<no-load-pre>,sccp,bdce,instcombine<no-verify-fixpoint>,jump-threading,\
        correlated-propagation,adce,memcpyopt,dse,loop-mssa(licm),simplifycfg<hoist-common-insts;sink-common-insts>,\
        instcombine<no-verify-fixpoint>),function-attrs)),\
    deadargelim,globalopt,globaldce";

/// For the loops that have been marked to be unrolled in full.
pub const UNROLL: &CStr = c"function(\
    loop-unroll<O2;full-unroll-max=8;no-partial;no-peeling;no-profile-peeling;no-runtime;no-upperbound>,\
    sroa<modify-cfg>,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";

pub const SIMPLIFY_IN_LINEAR_TIME: &CStr =
    c"cgscc(function(sroa,early-cse),inline,function(sroa,early-cse,simplifycfg)),globaldce";

/// The least that LLVM should do to a derivative. Even a dev build needs it, or its gradients are too slow to test
/// with.
pub const CLEAN_UP: &CStr =
    c"cgscc(inline),globaldce,function(sroa,early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg)";
