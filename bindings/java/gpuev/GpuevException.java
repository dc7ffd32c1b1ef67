// SPDX-License-Identifier: MIT
package gpuev;

/** A failure. Its message gives the cause and the remedy. */
public final class GpuevException extends RuntimeException {
    private static final long serialVersionUID = 1;
    private static final String[] ERRORS = {"INVALID", "NO_MEMORY", "NO_GPU", "NULL_EVENT",
        "CONTEXT", "LOST", "FORKED", "CAPTURED", "NOT_TIMED", "NOT_RECORDED", "UNSUPPORTED",
        "DRIVER", "SYSTEM", "SUPERSEDED"}; // from -1 down
    private final String status;
    private final int driverCode;

    GpuevException(String sentence, int status, int driverCode) {
        super(sentence);
        this.status = nameOf(status);
        this.driverCode = driverCode;
    }

    GpuevException(String sentence, GpuevException cause) {
        super(sentence, cause);
        status = cause.status;
        driverCode = cause.driverCode;
    }

    private static String nameOf(int status) {
        return status == Library.PENDING ? "GPUEV_PENDING" : "GPUEV_ERR_" + ERRORS[-status - 1];
    }

    /** A queue's completion comes with no sentence. */
    static GpuevException ofCompletion(int status, int driverCode) {
        String sentence = status == Library.SUPERSEDED
            ? "the event was recorded again during the wait: use an event for each piece of work"
            : "the work failed with " + nameOf(status) + ", driver code " + driverCode;
        return new GpuevException(sentence, status, driverCode);
    }

    boolean isSuperseded() {
        return status.equals(nameOf(Library.SUPERSEDED));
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
