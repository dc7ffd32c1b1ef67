// SPDX-License-Identifier: MIT
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.Assert.assertFalse;
import static org.junit.Assert.assertThrows;
import static org.junit.Assert.assertTrue;

import gpuev.CompletionQueue;
import gpuev.Event;
import gpuev.Gpuev;
import gpuev.GpuevException;
import org.junit.Test;

/** Where the native library does not load, and GPU work can exist. It needs a driver to map. */
public class NoLibraryTest {
    @Test
    public void nothingPassesForComplete() {
        assertFalse(Gpuev.available());
        if (System.getProperty("os.name").equals("Linux")) {
            Event early = new Event();
            early.record();
            new Work().close();
            assertThrows(GpuevException.class, early::record);
            assertThrows(GpuevException.class, early::hasCompleted);
        }
        String said = assertThrows(GpuevException.class, Event::new).getMessage();
        assertTrue(said.startsWith(Gpuev.describe()) && said.contains(System.getProperty("cause")));
        assertThrows(GpuevException.class, () -> Gpuev.await(0, 1, SECONDS));
        assertThrows(GpuevException.class, () -> Gpuev.awaitDevice(0, 1, SECONDS));
        assertThrows(GpuevException.class, () -> new CompletionQueue().add(0));
    }
}
