//! How tests start MPI jobs.

/// A hang fails by the timeout. The rest lets four ranks share two cores with no network.
pub const MPIRUN: &str = "mpirun --timeout 120 --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader \
                        --mca btl_vader_single_copy_mechanism none --mca oob_tcp_if_include lo \
                        --mca odls_base_sigkill_timeout 0";

pub const AS_ROOT: [(&str, &str); 2] = [("OMPI_ALLOW_RUN_AS_ROOT", "1"), ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")];
