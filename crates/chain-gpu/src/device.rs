//! Opening a GPU, and turning its failures into errors.

use std::sync::{Arc, OnceLock, mpsc};

use pollster::block_on;
use wgpu::{BufferUsages, DeviceType, ErrorFilter, Features};

use crate::program::{self, Program};
use crate::{Error, Result};

/// Allocations past this percentage of the driver's budget are refused, rather than paged out.
const MEMORY_BUDGET: u8 = 98;

/// An open GPU. It is cheap to clone, and any number of kernels can share it.
#[derive(Debug, Clone)]
pub struct Gpu(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    info: wgpu::AdapterInfo,
    device: wgpu::Device,
    queue: wgpu::Queue,
    why_lost: Arc<OnceLock<String>>,
    resident: OnceLock<Program>,
    streamed: OnceLock<Program>,
}

impl Gpu {
    /// Opens the most powerful adapter. That is a [software](Self::is_software) one only if there
    /// is no other. wgpu's variables `WGPU_BACKEND` and `WGPU_POWER_PREF` change the choice.
    ///
    /// # Errors
    /// If there is no adapter, or it lacks what the shader needs.
    pub fn new() -> Result<Self> {
        Self::open(Features::SHADER_INT64, u64::MAX)
    }

    /// Opens it with those of the `optional` features that it has, and no larger bindings than this.
    pub(crate) fn open(optional: Features, binding_bytes: u64) -> Result<Self> {
        let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
        options.flags = wgpu::InstanceFlags::empty();
        options.memory_budget_thresholds.for_resource_creation = Some(MEMORY_BUDGET);
        let request = wgpu::RequestAdapterOptions {
            power_preference: wgpu::PowerPreference::from_env()
                .unwrap_or(wgpu::PowerPreference::HighPerformance),
            ..Default::default()
        };
        let instance = wgpu::Instance::new(options.with_env());
        let adapter = block_on(instance.request_adapter(&request)).map_err(|_| Error::NoAdapter)?;

        let (info, mut limits) = (adapter.get_info(), adapter.limits());
        limits.max_storage_buffer_binding_size =
            limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(binding_bytes);
        let request = wgpu::DeviceDescriptor {
            required_features: Features::IMMEDIATES | (adapter.features() & optional),
            required_limits: limits,
            ..Default::default()
        };
        let (device, queue) = block_on(adapter.request_device(&request)).map_err(|error| {
            Error::Unusable { adapter: info.name.clone(), reason: error.to_string() }
        })?;
        let why_lost = Arc::new(OnceLock::new());
        let slot = Arc::clone(&why_lost);
        device.set_device_lost_callback(move |kind, message| {
            slot.get_or_init(|| if message.is_empty() { format!("{kind:?}") } else { message });
        });
        let (resident, streamed) = Default::default();
        Ok(Self(Arc::new(Shared { info, device, queue, why_lost, resident, streamed })))
    }

    /// The adapter's name, as its driver gives it.
    pub fn name(&self) -> &str {
        &self.0.info.name
    }

    /// Whether the adapter is a program on the processor. It gives the same results as a card, but
    /// is far slower than [`chain_mcmc::Sweep`].
    pub fn is_software(&self) -> bool {
        self.0.info.device_type == DeviceType::Cpu
    }

    /// Whether its buffers take the machine's own memory.
    pub(crate) fn shares_memory(&self) -> bool {
        matches!(self.0.info.device_type, DeviceType::Cpu | DeviceType::IntegratedGpu)
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    pub(crate) fn device(&self) -> &wgpu::Device {
        &self.0.device
    }

    pub(crate) fn queue(&self) -> &wgpu::Queue {
        &self.0.queue
    }

    /// The shader for lattices that do or do not stay in workgroup memory, compiled on first use.
    pub(crate) fn program(&self, is_resident: bool) -> Result<&Program> {
        let (slot, source) = match is_resident {
            true => (&self.0.resident, program::RESIDENT),
            false => (&self.0.streamed, program::STREAMED),
        };
        if let Some(program) = slot.get() {
            return Ok(program);
        }
        let program = self.checked(|| Program::new(self.device(), source))?;
        Ok(slot.get_or_init(|| program))
    }

    /// Catches the errors of the calls to wgpu in `work`, which would otherwise panic.
    pub(crate) fn checked<T>(&self, work: impl FnOnce() -> T) -> Result<T> {
        let [invalid, internal, memory] =
            [ErrorFilter::Validation, ErrorFilter::Internal, ErrorFilter::OutOfMemory]
                .map(|filter| self.device().push_error_scope(filter));
        let value = work();
        let errors = [memory, internal, invalid].map(|scope| block_on(scope.pop()));
        match errors.into_iter().flatten().next() {
            Some(wgpu::Error::OutOfMemory { .. }) => {
                Err(Error::OutOfCardMemory { adapter: self.name().into() })
            }
            Some(error) => Err(self.failure(error)),
            None => self.0.why_lost.get().map_or(Ok(value), |reason| Err(self.failure(reason))),
        }
    }

    fn failure(&self, cause: impl ToString) -> Error {
        // Once a device is lost, every call fails, for reasons that only mislead.
        let adapter = self.name().into();
        match self.0.why_lost.get() {
            Some(reason) => Error::Lost { adapter, reason: reason.clone() },
            None => Error::Failed { adapter, reason: cause.to_string() },
        }
    }

    /// A buffer of zeros.
    pub(crate) fn buffer(&self, bytes: usize, usage: BufferUsages) -> Result<wgpu::Buffer> {
        let size = bytes as u64;
        let request =
            wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        self.checked(|| self.device().create_buffer(&request))
    }

    /// A buffer that [`Self::read`] can read.
    pub(crate) fn readable_buffer(&self, bytes: usize) -> Result<wgpu::Buffer> {
        self.buffer(bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)
    }

    /// Submits each of `commands` alone, since a watchdog times whole submissions.
    pub(crate) fn submit(&self, commands: Vec<wgpu::CommandBuffer>) -> Result<()> {
        self.checked(|| {
            for commands in commands {
                self.queue().submit([commands]);
            }
        })
    }

    /// Waits for all that has been submitted.
    pub(crate) fn wait(&self) -> Result<()> {
        // `Device::poll` panics if the driver has lost the device. The call beneath it does not.
        let core = self.device().as_core().ok_or(Error::NoAdapter)?;
        let waited = core.poll(wgpu::wgt::PollType::wait_indefinitely());
        self.checked(|| waited)?.map(drop).map_err(|error| self.failure(error))
    }

    /// The contents of a readable buffer, after all that has been submitted.
    pub(crate) fn read(&self, buffer: &wgpu::Buffer) -> Result<wgpu::BufferView> {
        let (sender, receiver) = mpsc::channel();
        self.checked(|| {
            buffer.map_async(wgpu::MapMode::Read, .., move |mapped| drop(sender.send(mapped)));
        })?;
        self.wait()?;
        // Another thread's wait may be the one that runs the callback.
        let mapped = receiver.recv().map_err(|error| self.failure(error))?;
        mapped.map_err(|error| self.failure(error))?;
        buffer.get_mapped_range(..).map_err(|error| self.failure(error))
    }
}
