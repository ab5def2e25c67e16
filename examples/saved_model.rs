//! Loads a SavedModel and runs it on one row of floats, with no crates.
//!
//!     rustc --edition 2021 saved_model.rs $(pkg-config --libs tensorflow)
//!     ./saved_model MODEL_DIR INPUT_TENSOR OUTPUT_TENSOR VALUE...
//!
//! `eagerd run MODEL_DIR` shows the names of the tensors.
use std::ffi::{c_void, CStr, CString};
use std::os::raw::{c_char, c_int};
use std::process::ExitCode;
use std::{env, mem, ptr, slice};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;
/// A pointer to one of the library's opaque types.
type Handle = *mut c_void;

const NULL: Handle = ptr::null_mut();
const TF_OK: c_int = 0;
const TF_FLOAT: c_int = 1;

#[repr(C)]
struct Output {
    operation: Handle,
    index: c_int,
}

#[rustfmt::skip]
#[link(name = "tensorflow")]
extern "C" {
    fn TF_NewStatus() -> Handle;
    fn TF_DeleteStatus(status: Handle);
    fn TF_GetCode(status: Handle) -> c_int;
    fn TF_Message(status: Handle) -> *const c_char;
    fn TF_NewGraph() -> Handle;
    fn TF_DeleteGraph(graph: Handle);
    fn TF_GraphOperationByName(graph: Handle, name: *const c_char) -> Handle;
    fn TF_NewSessionOptions() -> Handle;
    fn TF_DeleteSessionOptions(options: Handle);
    fn TF_LoadSessionFromSavedModel(options: Handle, run_options: Handle, folder: *const c_char,
        tags: *const *const c_char, tag_count: c_int, graph: Handle, meta_graph: Handle,
        status: Handle) -> Handle;
    fn TF_SessionRun(session: Handle, run_options: Handle,
        feeds: *const Output, inputs: *const Handle, feed_count: c_int,
        fetches: *const Output, outputs: *mut Handle, fetch_count: c_int,
        targets: *const Handle, target_count: c_int, metadata: Handle, status: Handle);
    fn TF_DeleteSession(session: Handle, status: Handle);
    fn TF_AllocateTensor(dtype: c_int, dims: *const i64, rank: c_int, bytes: usize) -> Handle;
    fn TF_DeleteTensor(tensor: Handle);
    fn TF_TensorType(tensor: Handle) -> c_int;
    fn TF_TensorElementCount(tensor: Handle) -> i64;
    fn TF_TensorData(tensor: Handle) -> *mut c_void;
}

/// A handle, and the function that frees it.
struct Owned(Handle, unsafe extern "C" fn(Handle));

impl Drop for Owned {
    fn drop(&mut self) {
        unsafe { self.1(self.0) }
    }
}

unsafe extern "C" fn delete_session(session: Handle) {
    let status = Owned(TF_NewStatus(), TF_DeleteStatus);
    TF_DeleteSession(session, status.0);
}

/// Makes a call that reports to a status.
unsafe fn checked<T>(call: impl FnOnce(Handle) -> T) -> Result<T> {
    let status = Owned(TF_NewStatus(), TF_DeleteStatus);
    let result = call(status.0);
    match TF_GetCode(status.0) {
        TF_OK => Ok(result),
        _ => Err(CStr::from_ptr(TF_Message(status.0)).to_string_lossy().into()),
    }
}

/// The name is "operation:index", or "operation" for index 0.
unsafe fn find_tensor(graph: &Owned, name: &str) -> Result<Output> {
    let (operation, index) = name.split_once(':').unwrap_or((name, "0"));
    let operation = CString::new(operation)?;
    let operation = TF_GraphOperationByName(graph.0, operation.as_ptr());
    if operation.is_null() {
        return Err(format!("the model has no tensor {name}").into());
    }
    Ok(Output { operation, index: index.parse()? })
}

unsafe fn predict(folder: &str, input: &str, output: &str, row: &[f32]) -> Result<Vec<f32>> {
    let graph = Owned(TF_NewGraph(), TF_DeleteGraph);
    let options = Owned(TF_NewSessionOptions(), TF_DeleteSessionOptions);
    let (folder, tag) = (CString::new(folder)?, CString::new("serve")?);
    let (folder, tag) = (folder.as_ptr(), tag.as_ptr());
    let session = checked(|status| {
        TF_LoadSessionFromSavedModel(options.0, NULL, folder, &tag, 1, graph.0, NULL, status)
    })?;
    let session = Owned(session, delete_session);
    let (feed, fetch) = (find_tensor(&graph, input)?, find_tensor(&graph, output)?);

    let dims = [1, row.len() as i64];
    let input = TF_AllocateTensor(TF_FLOAT, dims.as_ptr(), 2, mem::size_of_val(row));
    let input = Owned(input, TF_DeleteTensor);
    ptr::copy_nonoverlapping(row.as_ptr(), TF_TensorData(input.0).cast(), row.len());
    let mut output = Owned(NULL, TF_DeleteTensor);
    checked(|status| {
        let (result, targets) = (&mut output.0, ptr::null());
        TF_SessionRun(
            session.0, NULL, &feed, &input.0, 1, &fetch, result, 1, targets, 0, NULL, status,
        )
    })?;

    if TF_TensorType(output.0) != TF_FLOAT {
        return Err("the output is not float32".into());
    }
    Ok(match TF_TensorElementCount(output.0) as usize {
        0 => Vec::new(),
        count => slice::from_raw_parts(TF_TensorData(output.0).cast(), count).to_vec(),
    })
}

fn run(arguments: &[String]) -> Result<()> {
    if arguments.len() < 5 {
        return Err("usage: saved_model MODEL_DIR INPUT_TENSOR OUTPUT_TENSOR VALUE...".into());
    }
    let mut row = Vec::new();
    for text in &arguments[4..] {
        row.push(text.parse()?);
    }
    for value in unsafe { predict(&arguments[1], &arguments[2], &arguments[3], &row) }? {
        println!("{value}");
    }
    Ok(())
}

fn main() -> ExitCode {
    match run(&env::args().collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
