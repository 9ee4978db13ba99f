//! What the record is worth when disks fail, processes die and peers misbehave, on each way through the proxy.

mod agent;
#[cfg(target_os = "linux")]
mod descriptors;
// The seam that these need is in no release build.
#[cfg(debug_assertions)]
mod disk;
mod kill;
mod peers;
mod protocol;
mod removal;
mod store;
mod world;
