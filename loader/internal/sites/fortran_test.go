package sites

import (
	"os"
	"path/filepath"
	"testing"
	"time"
)

const freeForm = `subroutine save(d, &
                n)
  call h5fcreate_f('x.h5', f, status) ! not call h5dopen_f(
  do i = 1, n
    call h5dopen_f(f, 'x', d, status)
    CALL H5DWRITE_F(d, v, &
      & status)
    call h5fflush_f(f, status)
  end do
  if (n > 2) then
    call h5dwrite_f(d, w, status)
    call h5dwrite_f(d, x, status)
    call h5fclose_f(f, status)
  end if
end subroutine
subroutine other
  call h5ltmake_dataset_f(f, status)
end
`

const fixed = `      program old
c     call mpi_file_write(
      call mpi_file_write_all(f, v,
     &                        ierr)
   10 call mpi_file_write(f, v, ierr)
      end
`

func TestFortransCallsAreFoundInTheSource(t *testing.T) {
	for _, c := range []struct {
		name, source, function string
		line, want             int64
	}{
		{"a.f90", freeForm, "H5Fcreate", 2, 3}, {"a.f90", freeForm, "H5Dopen2", 8, 5},
		{"a.f90", freeForm, "H5Dwrite", 8, 6}, {"a.f90", freeForm, "H5Dwrite", 7, 6},
		{"a.f90", freeForm, "H5Fflush", 8, 8}, {"a.f90", freeForm, "H5Fclose", 10, 13},
		{"a.f90", freeForm, "H5Dwrite", 11, 11}, {"a.f90", freeForm, "H5Dwrite", 10, 0},
		{"a.f90", freeForm, "H5Dwrite", 16, 17}, {"a.f90", freeForm, "H5Dwrite", 99, 0},
		{"a.f", fixed, "MPI_File_write", 1, 5}, {"a.f", fixed, "MPI_File_write_all", 1, 3},
	} {
		name := filepath.Join(t.TempDir(), c.name)
		if err := os.WriteFile(name, []byte(c.source), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := lineOfCall(readStatements(name, time.Now().Add(time.Hour)), c.line, c.function); got != c.want {
			t.Errorf("%s at line %d of %s is at %d, want %d", c.function, c.line, c.name, got, c.want)
		}
		if readStatements(name, time.Now().Add(-time.Hour)) != nil {
			t.Error("a source that is newer than its program was read")
		}
	}
}
