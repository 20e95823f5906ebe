//! The segments of a FASTA or FASTQ file.

use std::path::PathBuf;

use pyo3::prelude::*;
use spalier_dna::{Segment, Segmentation, chosen_groups, read_assembly};
use spalier_io::Input;
use spalier_io::columns::Target;

use crate::call::{Interruption, detached};
use crate::errors::{from_engine, from_file};
use crate::model::Model;

/// The record, start, end and label of each segment of the Viterbi path.
#[pyfunction]
pub fn find_segments(
    py: Python<'_>,
    model: &Model,
    path: PathBuf,
    only: Vec<String>,
    threads: Option<&Bound<'_, PyAny>>,
) -> PyResult<Vec<(String, usize, usize, String)>> {
    let model = &model.hmm;
    let (groups, chosen) = (model.groups(), chosen_groups(model, &only).map_err(from_engine)?);
    let find = || -> spalier_io::Result<_> {
        let (dataset, assembly) = read_assembly([Input::open(&path)], Target::Model(model))?;
        let segmentation = Segmentation::new(model, &dataset, &assembly)?;
        let found = model.viterbi(&dataset.sequences).map_err(|error| dataset.explain(error))?;
        let mut path = found.states;
        path.iter_mut().for_each(|state| *state = groups.of_state[*state as usize]);
        let row = |Segment { record, positions, group }| {
            let (record, label) = (&assembly.records[record].0, &groups.names[group]);
            (record.clone(), positions.start, positions.end, label.clone())
        };
        let segments = segmentation.segments(&path);
        Ok(segments.filter(|segment| chosen.contains(&segment.group)).map(row).collect())
    };
    let found = detached(py, threads, Some(Interruption::new()), || Ok(find()))?;
    found.map_err(from_engine)?.map_err(from_file)
}
