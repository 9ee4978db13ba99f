//! The calls table in other tools' formats. Each is written as the calls come, in memory that does not grow with them.

mod atif;
mod columns;
mod csv;
mod document;
mod har;
mod jsonl;
mod openai;
mod otlp;
mod parquet;
mod rows;

pub use self::csv::csv;
pub use self::parquet::parquet;
pub use atif::atif;
pub use har::har;
pub use jsonl::jsonl;
pub use openai::{Naming, openai};
pub use otlp::{SpanContent, otlp, otlp_batch};
pub use rows::Rows;
