// SPDX-License-Identifier: MIT
package gpuev;

/** A failure. Its message gives the cause and the remedy. */
public final class GpuevException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private final String status;
    private final int driverCode;

    GpuevException(String sentence, int status, int driverCode) {
        super(sentence);
        this.status = Native.statusName(status);
        this.driverCode = driverCode;
    }

    static GpuevException superseded() {
        return new GpuevException(
            "the event was recorded again during the wait: use an event for each piece of work",
            Native.SUPERSEDED, 0);
    }

    /** The name of a status in gpuev.h, such as "GPUEV_ERR_LOST". */
    public String status() {
        return status;
    }

    /** The driver's own code, or 0. */
    public int driverCode() {
        return driverCode;
    }
}
