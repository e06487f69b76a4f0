from toprope.doors.main import main

raise SystemExit(main())
