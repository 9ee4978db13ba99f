//! Typed columns, compressed with Snappy, in row groups.

use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::parser::parse_message_type;

use super::Rows;
use super::columns::{COLUMNS, Column};
use crate::calls::Call;

/// A row group is held in memory, and ends at either of these.
const GROUP_ROWS: usize = 65_536;
const GROUP_BYTES: usize = 24 * 1024 * 1024;

/// One column of the row group. Only the part for its type is used.
#[derive(Default)]
struct Values {
    /// 1 for a row that has a value, 0 for null.
    present: Vec<i16>,
    /// All texts in one buffer, and where each ends.
    text: Vec<u8>,
    ends: Vec<usize>,
    integers: Vec<i64>,
    decimals: Vec<f64>,
    flags: Vec<bool>,
}

pub fn parquet(out: &mut (dyn Write + Send), calls: Rows<'_>) -> io::Result<()> {
    let mut file = open(out)?;
    let mut group = COLUMNS.map(|_| Values::default());
    for call in calls {
        let call = call?;
        group.iter_mut().zip(COLUMNS).for_each(|(values, (_, column))| values.push(column, &call));
        if group[0].present.len() == GROUP_ROWS
            || group.iter().map(|values| values.text.len()).sum::<usize>() >= GROUP_BYTES
        {
            write_group(&mut file, &mut group)?;
        }
    }
    if !group[0].present.is_empty() {
        write_group(&mut file, &mut group)?;
    }
    Ok(file.close().map(drop)?)
}

fn open<W: Write + Send>(out: W) -> Result<SerializedFileWriter<W>, ParquetError> {
    let field = |(name, column): (&str, Column)| match column {
        Column::Text(_) | Column::Json(_) => format!("optional binary {name} (STRING);"),
        Column::Time(_) => format!("optional int64 {name} (TIMESTAMP(MICROS,true));"),
        Column::Count(_) => format!("optional int64 {name};"),
        Column::Decimal(_) => format!("optional double {name};"),
        Column::Flag(_) => format!("optional boolean {name};"),
    };
    let schema = parse_message_type(&format!("message calls {{ {} }}", COLUMNS.map(field).concat()))?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_statistics_enabled(EnabledStatistics::Chunk);
    // These hardly ever repeat, so a dictionary would only cost time.
    let unique = ["call", "client_call_id", "started_at", "arguments", "result"];
    let properties = unique
        .into_iter()
        .fold(properties, |properties, name| properties.set_column_dictionary_enabled(name.into(), false));
    SerializedFileWriter::new(out, Arc::new(schema), Arc::new(properties.build()))
}

fn write_group<W: Write + Send>(
    file: &mut SerializedFileWriter<W>,
    group: &mut [Values],
) -> Result<(), ParquetError> {
    let mut writer = file.next_row_group()?;
    for (values, (_, column)) in group.iter_mut().zip(COLUMNS) {
        if let Some(column_writer) = writer.next_column()? {
            mem::take(values).write(column, column_writer)?;
        }
    }
    writer.close().map(drop)
}

impl Values {
    fn push(&mut self, column: Column, call: &Call) {
        let count = |values: &Self| {
            values.ends.len() + values.integers.len() + values.decimals.len() + values.flags.len()
        };
        let before = count(self);
        match column {
            Column::Text(read) | Column::Json(read) => self.ends.extend(read(call).map(|text| {
                self.text.extend_from_slice(text.as_bytes());
                self.text.len()
            })),
            Column::Time(read) => self.integers.push(read(call).as_microsecond()),
            Column::Count(read) => {
                self.integers.extend(read(call).map(|count| count.try_into().unwrap_or(i64::MAX)))
            }
            Column::Decimal(read) => self.decimals.extend(read(call)),
            Column::Flag(read) => self.flags.push(read(call)),
        }
        self.present.push((count(self) > before).into());
    }

    fn write(self, column: Column, writer: SerializedColumnWriter<'_>) -> Result<(), ParquetError> {
        match column {
            Column::Text(_) | Column::Json(_) => {
                let (all, mut start) = (ByteArray::from(self.text), 0);
                let texts: Vec<_> = self
                    .ends
                    .iter()
                    .map(|end| mem::replace(&mut start, *end)..*end)
                    .map(|span| all.slice(span.start, span.len()))
                    .collect();
                write_column::<ByteArrayType>(writer, &texts, &self.present)
            }
            Column::Time(_) | Column::Count(_) => {
                write_column::<Int64Type>(writer, &self.integers, &self.present)
            }
            Column::Decimal(_) => write_column::<DoubleType>(writer, &self.decimals, &self.present),
            Column::Flag(_) => write_column::<BoolType>(writer, &self.flags, &self.present),
        }
    }
}

fn write_column<T: DataType>(
    mut writer: SerializedColumnWriter<'_>,
    values: &[T::T],
    present: &[i16],
) -> Result<(), ParquetError> {
    writer.typed::<T>().write_batch(values, Some(present), None)?;
    writer.close()
}
