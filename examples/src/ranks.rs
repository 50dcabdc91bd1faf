//! The ranks that an example runs on: MPI's with the feature `mpi`, and otherwise this process alone.

#[cfg(feature = "mpi")]
pub use zymase::mpi::{World, world};

#[cfg(not(feature = "mpi"))]
pub use alone::{World, world};

#[cfg(not(feature = "mpi"))]
mod alone {
    use std::env;
    use std::ops::Range;

    /// What the examples use of `zymase::mpi::World`, for one rank.
    #[derive(Clone, Copy)]
    pub struct World;

    pub fn world() -> World {
        let is_launched = ["OMPI_COMM_WORLD_SIZE", "PMI_SIZE"].iter().any(|name| env::var_os(name).is_some());
        assert!(!is_launched, "build this example with `--features mpi` to run it under a launcher");
        World
    }

    impl World {
        pub fn rank(self) -> usize {
            0
        }

        pub fn size(self) -> usize {
            1
        }

        pub fn share(self, count: usize) -> Range<usize> {
            0..count
        }

        pub fn all_reduce<T: Copy>(self, value: &T) -> T {
            *value
        }

        pub fn sum_gradient<T>(self, _: &mut T) {}
    }
}
