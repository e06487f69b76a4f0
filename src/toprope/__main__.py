from toprope.main import main

raise SystemExit(main())
